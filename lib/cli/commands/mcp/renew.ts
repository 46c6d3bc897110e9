import { renew, type RenewalNews, type RenewalOrder } from "../../../mcp/sign_in/renewal.ts";
import { SignInFile } from "../../../mcp/sign_in/store.ts";
import { standardInput } from "../../../system/blocking.ts";
import { usageError } from "../../../system/errors.ts";
import { jsonIn } from "../../../system/json.ts";
import { readText } from "../../../system/read.ts";
import { stopRequested } from "../../../system/signals.ts";
import { MIB } from "../../../system/text.ts";
import { command } from "../../args/command.ts";

export default command({
  brief: "Renew a sign-in for the relay, which runs this itself",
  details: "It is a process of its own, so that the new tokens are saved even if the relay is " +
    "killed. To renew a sign-in that is due yourself, use mcp list --check.",
  flags: {},
  examples: ["cursor-id mcp list --check"],
  async run({ env, terminal }) {
    const order = readOrder();
    const stopped = stopRequested().then(() => {});
    // The queue neither waits for a relay that is paused nor minds one that has gone.
    const output = terminal.lineQueue();
    const tell = (news: RenewalNews) => output.add(JSON.stringify(news));
    tell({ type: "started", pid: Deno.pid });
    const file = new SignInFile(env, { url: new URL(order.url), account: order.account });
    await renew(file, { ...order, tell, stopped });
    await output.flushed();
  },
});

function readOrder(): RenewalOrder {
  const { url, account, staleAt, limitMs, certificates } = jsonIn(
    Deno.stdin.isTerminal() ? "" : readText(standardInput, 8 * MIB),
  );
  if (
    typeof url !== "string" || !URL.canParse(url) || typeof account !== "string" ||
    typeof staleAt !== "number" || typeof limitMs !== "number"
  ) {
    throw usageError("only the relay runs this", "run: cursor-id mcp list --check");
  }
  const pem = typeof certificates === "string" ? certificates : undefined;
  return { url, account, staleAt, limitMs, certificates: pem };
}
