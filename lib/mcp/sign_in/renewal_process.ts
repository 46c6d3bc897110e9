// MCP clients kill a relay a few seconds after they quit, some with its whole process group. By then
// a refresh token may be spent and its successor still on the way, so another process does the work.
import { startDetached } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { readChunks } from "../../system/http_request.ts";
import { jsonIn } from "../../system/json.ts";
import type { Renewal, RenewalNews } from "./renewal.ts";

/**
 * Has `mcp renew` carry out the order, and resolves when that has ended. False if it never began,
 * as when the command is no longer at its path or the system has no shell.
 */
export async function renewElsewhere(
  cursorId: string[],
  { tell, stopped, ...order }: Renewal,
): Promise<boolean> {
  // A relay can outlive its worktree, and nothing starts from a folder that has been deleted.
  if (!attempt(() => Deno.cwd())) Deno.chdir("/");
  const streams = { stdin: "piped", stdout: "piped" } as const;
  const child = attempt(() => startDetached([...cursorId, "mcp", "renew"], streams));
  if (!child) return false;
  child.ref();
  // Not in arguments, which any user can read: the URL may hold a key.
  const input = child.stdin.getWriter();
  input.write(new TextEncoder().encode(JSON.stringify(order))).then(() => input.close())
    .catch(() => {});

  let hasBegun = false;
  let hasEnded = false;
  let unfinished = "";
  await readChunks({ body: child.stdout }, (text) => {
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    // The shell that starts it may print a line too.
    for (const news of lines.map(jsonIn).filter(({ type }) => type) as RenewalNews[]) {
      if (news.type === "started") {
        hasBegun = true;
        // It finishes a refresh that it has sent, but sends no other.
        stopped.then(() => hasEnded || attempt(() => Deno.kill(news.pid, "SIGTERM")));
      }
      tell(news);
    }
  });
  hasEnded = true;
  return hasBegun;
}
