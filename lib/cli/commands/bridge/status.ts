import { DEFAULT_PROFILE, findProfile } from "../../../bridge/config.ts";
import {
  type BridgeStatus,
  type MemberStatus,
  readStatus,
  type ServerStatus,
} from "../../../bridge/status.ts";
import { isFile } from "../../../system/read.ts";
import { escapeControls } from "../../../system/text.ts";
import { bridgeOf, profileFlag } from "./flags.ts";
import { command } from "../../args/command.ts";
import { jsonFlag } from "../../args/flags.ts";
import { preferenceLines, preferenceText } from "./preference_text.ts";
import { twoColumns } from "../../output/wrap.ts";

export default command({
  brief: "Show the shared servers, the linked projects and the watcher",
  flags: { profile: profileFlag, json: jsonFlag },
  examples: ["cursor-id bridge status"],
  async run(context, { json, profile = DEFAULT_PROFILE }) {
    const bridge = bridgeOf(context);
    const enabled = findProfile(bridge.config, profile).cursor_mcp_auth_enabled;
    const text = preferenceText(context.env);
    const status = await readStatus(bridge);
    const { terminal } = context;
    if (json) {
      return terminal.json({ profile, enabled, ...text, master: bridge.home.master, ...status });
    }

    const rows = status.servers.map((
      server,
    ): [string, string] => [escapeControls(server.name), describe(server)]);
    terminal.lines([
      ...section("Shared servers", twoColumns(rows, terminal.columns - 2)).slice(1),
      ...status.servers.some(({ signedIn }) => signedIn)
        ? ["  Only the provider knows whether it still honours these tokens."]
        : [],
      ...section("Linked projects", status.links.flatMap(memberLines)),
      ...section("Watcher", watcherLines(status)),
      ...status.excludedRoots.length > 0 ? section("Excluded roots", status.excludedRoots) : [],
      "",
      ...preferenceLines(text, profile, enabled),
    ]);
  },
});

function section(title: string, lines: string[]): string[] {
  return ["", title, ...(lines.length > 0 ? lines : ["none"]).map((line) => `  ${line}`)];
}

function describe({ signedIn, signedOut, origin, source, folder, synced }: ServerStatus): string {
  const from = {
    source: `from ${folder ?? source}`,
    link: "from a linked project",
    adopted: "adopted",
  };
  const state = signedOut
    ? "signed out"
    : `${signedIn ? "has" : "no"} tokens, ${from[origin ?? "source"]}`;
  return synced ? state : `${state} (at the next sync)`;
}

function memberLines({ workspace, path, others, withheld }: MemberStatus): string[] {
  return [
    workspace ?? path,
    ...others.map(({ server, madeIn, folder }) =>
      `  ${server}: has another sign-in${madeIn ? `, from ${folder ?? madeIn}` : ""}`
    ),
    ...withheld.map(({ reason }) => `  withheld: ${reason}`),
  ];
}

function watcherLines({ watcher, parked, links }: BridgeStatus): string[] {
  const { pid, answers, lastSync, problem, log } = watcher;
  if (pid && !answers) return [`process ${pid} does not answer; run: cursor-id doctor --fix`];
  if (pid) {
    const notes = [
      `last sync: ${lastSync ?? "none yet"}`,
      `log: ${log}`,
      ...problem ? [problem] : [],
    ];
    return [`running as process ${pid}`, ...notes];
  }
  if (links.length === 0) return ["not running, as no project is linked"];
  const state = parked
    ? "stopped, so linked projects may be signed out until: cursor-id bridge link"
    : "not running, so a refresh reaches the other projects only at the next sync";
  return isFile(log) ? [state, `log: ${log}`] : [state];
}
