import { authFilePath } from "../../cursor/home.ts";
import { Deadline } from "../../system/deadline.ts";
import { SECOND } from "../../system/duration.ts";
import { type Env, withOverrides } from "../../system/env.ts";
import { attempt, CursorIdError, reasonOf } from "../../system/errors.ts";
import { type Bridge, locked } from "../bridge.ts";
import { readConfigIfValid } from "../config.ts";
import type { BridgeHome } from "../home.ts";
import { sourcesInUse } from "../ledger_after.ts";
import { type Plan, planSync } from "../plan.ts";
import { carryOut, syncLines } from "../sync.ts";
import { type WatchList, watchListFor } from "./changes.ts";

const LOCK_LIMIT_MS = 30 * SECOND;
const NO_MEMBERS = "no project is linked";

/** What came of one of the watcher's syncs. */
export interface Round {
  /** What it did. */
  lines: string[];
  /** What to watch from now on. */
  watchList?: WatchList;
  /** Why it failed, if another try may do better. */
  failure?: string;
  /** Why there is no use in watching any longer. */
  end?: string;
}

export async function playRound(
  home: BridgeHome,
  { env, parks }: { env: Env; parks?: boolean },
): Promise<Round> {
  const deadline = new Deadline(LOCK_LIMIT_MS);
  const bridge: Bridge = { home, env, deadline, config: readConfigIfValid(env) };
  try {
    return await locked(bridge, async () => {
      const { plan, report, ledger } = await carryOut(bridge, () => planRound(bridge, parks));
      const lines = syncLines(report)
        .concat(report.withheld.map((it) => `withheld from ${it.workspace}: ${it.reason}`));
      // Under the lock, so that the next link does not count on a watcher that is ending.
      if (parks || ledger.members.length === 0) attempt(() => Deno.removeSync(home.watcher));
      if (ledger.members.length === 0) return { lines, end: NO_MEMBERS };
      const slugs = [
        ...ledger.members.map(({ slug }) => slug),
        ...sourcesInUse(plan, ledger.servers),
      ];
      const workspaces = ledger.members.flatMap(({ workspaces }) => workspaces);
      const watchList = watchListFor([
        ...ownFiles(home, ledger.lastConfig.path!),
        ...slugs.map((slug) => authFilePath(home, slug)),
        ...workspaces.map((workspace) => `${workspace}/.cursor/mcp.json`),
      ]);
      return { lines, watchList };
    });
  } catch (error) {
    const isFinal = error instanceof CursorIdError &&
      ["ledger_too_new", "ledger_lost"].includes(error.code);
    return { lines: [], [isFinal ? "end" : "failure"]: reasonOf(error) };
  }
}

/** What is watched whichever projects are linked. */
export function ownFiles(home: BridgeHome, config: string): string[] {
  return [home.master, home.ledger, home.watcher, home.globalServers, config];
}

function planRound(bridge: Bridge, parks?: boolean): Plan {
  const options = { parks: parks ? "now" : undefined } as const;
  const plan = planSync(bridge, options);
  // A login service may lack the variable that leads the user's own commands to their config.
  const path = plan.stored.ledger?.lastConfig.path;
  if (path && path !== bridge.config.path) {
    const config = readConfigIfValid(withOverrides(bridge.env, { CURSOR_ID_CONFIG: path }));
    return planSync({ ...bridge, config }, options);
  }
  if (plan.stored.text) return plan;
  // Starting a new ledger forgets what is excluded, so a person has to ask for that.
  const message = plan.stored.problem || plan.members.length > 0
    ? `${bridge.home.ledger} is missing or damaged; see: cursor-id doctor`
    : NO_MEMBERS;
  throw new CursorIdError("failed", message, { code: "ledger_lost" });
}
