import {
  DEFAULT_PROFILE,
  findProfile,
  readConfig,
  savePreference,
} from "../../../bridge/config.ts";
import { dryRunFlag, profileFlag } from "./flags.ts";
import { printReport } from "./reports.ts";
import { type Command, command } from "../../args/command.ts";
import { jsonFlag } from "../../args/flags.ts";
import { preferenceLines, preferenceText } from "./preference_text.ts";

function preference(enabled: boolean): Command {
  return command({
    brief: `Turn sharing ${enabled ? "on" : "off"} for a profile's next launches`,
    details: "Edits the config, and touches no link.",
    flags: { profile: profileFlag, "dry-run": dryRunFlag, json: jsonFlag },
    examples: [`cursor-id bridge ${enabled ? "enable" : "disable"}`],
    run({ env, terminal }, flags) {
      const { profile = DEFAULT_PROFILE } = flags;
      const config = readConfig(env);
      // A mistyped name must not leave the real profile sharing.
      findProfile(config, profile);
      savePreference(config, { profile, isEnabled: enabled, dryRun: flags["dry-run"] });
      const text = preferenceText(env);
      const report = { profile, enabled, ...text, config: config.path };
      printReport(terminal, { report, lines: preferenceLines(text, profile, enabled), flags });
    },
  });
}

export const enable: Command = preference(true);
export const disable: Command = preference(false);
