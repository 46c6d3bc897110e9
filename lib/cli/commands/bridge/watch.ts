import { findBridgeHome } from "../../../bridge/home.ts";
import { stopWatcher } from "../../../bridge/watcher/control.ts";
import { playRound, tidyAfterKill } from "../../../bridge/watcher/round.ts";
import { usageError } from "../../../system/errors.ts";
import { stopRequested } from "../../../system/signals.ts";
import { command } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";
import { lenientBridgeOf } from "./flags.ts";

export default command({
  brief: "Sync at each change, in the foreground",
  details: "link, prepare, run and doctor --fix start this in the background, and mcp setup " +
    "starts it at login. It ends when no project is linked. However it is stopped, it " +
    "leaves each refresh token that may rotate with one holder.",
  flags: {
    stop: toggle("Stop the watcher that is running"),
    tidy: toggle("If the watcher was killed, do what it does when it is stopped"),
    once: toggle("Do one of its syncs, and print what it would watch as JSON"),
  },
  examples: ["cursor-id bridge watch", "cursor-id bridge watch --stop"],
  async run(context, { stop, tidy, once }) {
    const { env, terminal } = context;
    if ([stop, tidy, once].filter(Boolean).length > 1) {
      throw usageError("give only one of --stop, --tidy and --once");
    }
    const home = findBridgeHome(env);
    if (tidy) return await tidyAfterKill(home, env);
    if (once) return terminal.json(await playRound(home, env, "sync"));
    if (stop) {
      const bridge = lenientBridgeOf(context);
      const pid = await stopWatcher(bridge);
      if (!pid) return terminal.lines(["no watcher is running"]);
      return terminal.lines([
        `stopped the watcher (process ${pid})`,
        "  linked projects may be signed out until the next link, prepare, run or sync",
      ]);
    }
    const { watch } = await import("../../../bridge/watcher/watch.ts");
    const log = terminal.backgroundLog();
    try {
      await watch(home, { env, stop: stopRequested(), show: (line) => log.add(line) });
    } finally {
      await log.flushed();
    }
  },
});
