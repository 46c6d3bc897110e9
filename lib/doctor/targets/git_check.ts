// Asks git what it would do for each listed place. Its settings can hold tokens, so only their
// names and their files are reported.
import { outputOf } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { absolutePath } from "../../system/paths.ts";
import { shellCommand } from "../../system/text.ts";
import { type GitSetting, gitSettings, isOurs, winningRule } from "../../wiring/git/config.ts";
import { type GitTarget, parseGitPlace, targetForGit } from "../../wiring/git/places.ts";
import { rewrittenOrigin, spellingsOf } from "../../wiring/git/rewrites.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";

const KEYS = String.raw`^(url\..*insteadof|http\.(.*\.)?extraheader|credential\.(.*\.)?helper)$`;

/** For a question that needs none of our rules, which take time to read when they are many. */
const GIT_WITHOUT_SETUP = ["env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_PARAMETERS=", "git"];

const EFFECTS: Record<string, string> = {
  "url.insteadof": "an insteadOf rule changes the address, so git does not use the target's token",
  "url.pushinsteadof": "a pushInsteadOf rule changes the address, so a push does not use the " +
    "target's token",
  "http.extraheader": "an extraheader sends another Authorization than the target's token",
  "credential.helper":
    "a later credential helper replaces setup's, or is handed the target's token",
};

export function* checkGit(targets: GitTarget[]): Iterable<Finding> {
  const places = targets.flatMap(({ git }) => git ?? []);
  // A machine without git has nothing to check.
  const settings = places.length > 0 ? attempt(() => gitSettings(KEYS)) : undefined;
  if (!settings) return;
  const last = settings.findLastIndex(isOurs);
  if (last < 0) {
    const message = "git does not read setup's settings here, so it uses no target's token";
    const fix = 'eval "$(cursor-id setup --print-env)"';
    return yield finding("git-override", { path: "git", message, fix });
  }

  // A setting may be for just one repository of a listed organisation.
  const mentioned = settings.filter((setting) => !isOurs(setting))
    .flatMap(({ name, address, value }) =>
      attempt(() => parseGitPlace(name.startsWith("url.") ? value : address ?? "")) ?? []
    ).filter((url) => targetForGit(targets, url));
  const suspects = settings.filter(({ name, value }, index) =>
    name === "credential.helper"
      ? index > last
      : name === "http.extraheader" && /^\s*(authorization\s*:|$)/i.test(value)
  );
  const reported = new Set<GitSetting>();
  const rulesThatWin = ruleProbe(settings);
  for (const place of [...new Set([...places, ...mentioned])].sort((a, b) => a.length - b.length)) {
    const url = `${place}${new URL(place).pathname.lastIndexOf("/") > 0 ? "" : "/repository"}.git`;
    for (const setting of [...rulesThatWin(url), ...inForce(url, suspects)]) {
      if (!reported.has(setting)) yield overrideFinding(setting, place);
      reported.add(setting);
    }
  }
}

/**
 * Finds the rules that win over ours for an address. Give it the shortest addresses first: a rule
 * that loses there loses for the longer ones too, so git is asked about each rule only once.
 */
function ruleProbe(settings: GitSetting[]): (url: string) => GitSetting[] {
  const named = (name: string) => settings.filter((each) => each.name === name && !isOurs(each));
  const [rules, pushRules] = [named("url.insteadof"), named("url.pushinsteadof")];
  const untried = new Set(rules);
  return (url) =>
    spellingsOf(url).flatMap((start) => {
      const spelling = start + new URL(url).pathname.slice(1);
      const [rule, pushRule = []] = [rules, pushRules].map((all) => winningRule(all, spelling));
      if (!rule || !untried.delete(rule)) return pushRule;
      const outcome = outputOf(["git", "ls-remote", "--get-url", spelling]);
      return outcome?.startsWith(`${rewrittenOrigin(url)}/`) ? pushRule : [rule, pushRule].flat();
    });
}

/** Those that git's own matching applies to `url`. An empty header clears the ones before it. */
function inForce(url: string, suspects: GitSetting[]): GitSetting[] {
  const applying = suspects.filter(({ address }) => {
    const probe = ["-c", `probe.${address}.applies`, "config", "--get-urlmatch", "probe.applies"];
    return !address || outputOf([...GIT_WITHOUT_SETUP, ...probe, url]) !== undefined;
  });
  const isHeader = ({ name }: GitSetting) => name === "http.extraheader";
  const clearedAt = applying.findLastIndex((setting) => isHeader(setting) && !setting.value);
  return applying.filter((setting, index) => !isHeader(setting) || index > clearedAt);
}

function overrideFinding({ file, name }: GitSetting, place: string): Finding {
  return finding("git-override", {
    path: file ? absolutePath(file) : "$GIT_CONFIG_COUNT or $GIT_CONFIG_PARAMETERS",
    message: `for ${place}, ${EFFECTS[name]}`,
    fix: file
      ? shellCommand("git", "config", "--edit", "--file", absolutePath(file))
      : 'unset GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS; eval "$(cursor-id setup --print-env)"',
  });
}
