import { DEFAULT_PROFILE, findProfile } from "../../../bridge/config.ts";
import { type Preparation, prepareLaunch } from "../../../bridge/launch.ts";
import { reasonOf } from "../../../system/errors.ts";
import {
  bridgeOf,
  changeFlags,
  existingDir,
  optionalDir,
  profileFlag,
  rootFlags,
  rootsOf,
} from "../../bridge_flags.ts";
import { linkLines, printLaunchTrouble, printReport, unlinkLines } from "../../bridge_reports.ts";
import { command } from "../../command.ts";

export default command({
  brief: "Link or unlink a project as a profile asks, before a launch",
  details: "For hooks and orchestrators. With sharing on, a failure is only a warning. With it " +
    "off, a link that cannot be removed is an error.",
  flags: { profile: profileFlag, ...rootFlags, ...changeFlags },
  operands: optionalDir,
  examples: ["cursor-id bridge prepare"],
  async run(context, flags, [dir]) {
    const bridge = bridgeOf(context, flags);
    const profile = findProfile(bridge.config, flags.profile ?? DEFAULT_PROFILE);
    const prepared = await prepareLaunch(bridge, {
      ...rootsOf(flags),
      dir: existingDir(dir),
      profile,
    });
    printReport(context.terminal, { ...describe(prepared), flags });
    printLaunchTrouble(context.terminal, prepared);
  },
});

function describe(prepared: Preparation): { report: object; lines: string[] } {
  switch (prepared.action) {
    case "skip": {
      const message = `nothing to do for this profile: ${prepared.reason}`;
      return { report: { result: "ineligible", message }, lines: [message] };
    }
    case "unlink": {
      const { removed } = prepared;
      return {
        report: { result: "disabled", removed },
        lines: ["sharing is off", ...unlinkLines(removed)],
      };
    }
    case "link":
      return { report: prepared.report, lines: linkLines(prepared.report) };
    case "fail":
      return { report: { result: "failed", message: reasonOf(prepared.error) }, lines: [] };
  }
}
