import { findBridgeHome } from "../../../bridge/home.ts";
import { playRound } from "../../../bridge/watcher/round.ts";
import { stopRequested } from "../../../system/signals.ts";
import { command } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";

export default command({
  brief: "Sync at each change, in the foreground",
  details: "link, prepare, run and doctor --fix start this in the background; run it yourself " +
    "from a login service. It ends when no project is linked. When it is told to stop, it first " +
    "leaves each refresh token that may rotate with one holder.",
  flags: { once: toggle("Do one of its syncs, and print what it would watch as JSON") },
  examples: ["cursor-id bridge watch"],
  async run({ env, terminal }, { once }) {
    const home = findBridgeHome(env);
    if (once) return terminal.json(await playRound(home, { env }));
    const { watch } = await import("../../../bridge/watcher/watch.ts");
    const log = terminal.backgroundLog();
    try {
      const options = { env, stop: stopRequested(), log: (line: string) => log.add(line) };
      log.add(await watch(home, options));
    } finally {
      await log.flushed();
    }
  },
});
