// Gets the user to a provider's page, and takes the reply if it is pasted.
import { type Callback, readPasted } from "../../../mcp/sign_in/callback.ts";
import { standardInput } from "../../../system/blocking.ts";
import { startDetached } from "../../../system/child.ts";
import type { Env } from "../../../system/env.ts";
import { attempt } from "../../../system/errors.ts";
import { isFile } from "../../../system/read.ts";
import type { Context } from "../../args/command.ts";

interface Invitation {
  /** What to call the server. */
  label: string;
  address: URL;
  callback: Callback;
}

/** Make one for a whole command, since standard input can have only one reader. */
export function inviter(
  { env, terminal }: Context,
  { opensBrowser }: { opensBrowser: boolean },
): (invitation: Invitation) => void {
  let latest: Invitation | undefined;

  function take(line: string): void {
    if (!latest || latest.callback.offer(line)) return;
    const start = latest.address.searchParams.get("redirect_uri");
    terminal.diagnose("warning", `that is not the reply; it begins with ${start}?`);
  }

  return (invitation) => {
    terminal.aside([
      `To sign in to ${invitation.label}, open this address:`,
      "",
      // Some client ids look like tokens, which would be hidden. This is the same address.
      invitation.address.href.replaceAll("eyJ", "%65yJ"),
      "",
      "If your browser is on another machine, it will end at a page that does not load.",
      "Paste that page's address here.",
    ]);
    // The browser can still bring the reply when there is no input to read.
    if (!latest) readPasted(standardInput, take).catch(() => {});
    latest = invitation;
    if (opensBrowser) openBrowser(invitation.address, env);
  };
}

/** A failure is no loss, since the address has been printed. */
function openBrowser(address: URL, env: Env): void {
  const opener = env("BROWSER")?.split(":")[0] ??
    (Deno.build.os === "darwin" ? "open" : "xdg-open");
  const words = isFile(opener) ? [opener] : opener.trim().split(/\s+/);
  if (!words.includes("%s")) words.push("%s");
  attempt(() => startDetached(words.map((word) => word === "%s" ? address.href : word)));
}
