import { shellCommand } from "../../system/text.ts";
import type { AwsTarget } from "../../targets/aws/settings.ts";
import { withoutOwnLines, withoutOwnSections } from "../setup/block.ts";
import {
  conflict,
  type Editor,
  type Machine,
  type NonEmpty,
  type SetupEdit,
  type Wiring,
} from "../setup/wiring.ts";
import { cliCachePath, planRestore, staleLinkRemoval } from "./cli_cache.ts";
import { awsPaths, hasCredentials, namedSections, parseProfiles } from "./profiles.ts";

/** A profile for each target, and the first one as the default unless the user has one. */
export function wire(targets: NonEmpty<AwsTarget>, machine: Machine): Wiring {
  const paths = awsPaths(machine.env);
  const [config, credentials] = [machine.read(paths.config), machine.read(paths.credentials)];
  // `aws configure` adds to our sections too, and what it put there is the user's.
  const theirs = parseProfiles(
    withoutOwnLines(config, machine.linesIn(paths.config)),
    withoutOwnLines(credentials, machine.linesIn(paths.credentials)),
  );
  const hasOwnDefault = hasCredentials(theirs.get("default"));
  const declaredInConfig = namedSections(withoutOwnSections(config), "profile");
  const declaredInCredentials = parseProfiles("", withoutOwnSections(credentials));
  // `--undo` leaves such a profile, with what the user had added to ours.
  const hasOnlySettings = (name: string) =>
    declaredInConfig.get(name)?.size && !hasCredentials(declaredInConfig.get(name));
  for (const { name } of targets) {
    const isTaken = declaredInCredentials.has(name) ||
      (declaredInConfig.has(name) && !hasOnlySettings(name));
    if (name === "default" ? hasOwnDefault : isTaken) {
      throw conflict(`AWS already has a profile named ${name}, in ${paths.config} or beside it`);
    }
  }

  const [inConfig, inCredentials]: [string[], string[]] = [[], []];
  for (const [profile, { name, region }] of profilesOf(targets)) {
    if (profile === "default" && hasOwnDefault) continue;
    // A section cannot appear twice in a file, but AWS joins those of the two files.
    const isJoined = declaredInConfig.has(profile);
    const keepsRegion = (isJoined || profile === "default") && theirs.get(profile)?.has("region");
    (isJoined ? inCredentials : inConfig).push(
      isJoined ? `[${profile}]` : configHeader(profile),
      ...regionLines(keepsRegion ? undefined : region),
      // own_lines.ts relies on this order.
      `credential_process = ${shellCommand(...machine.helper("aws"), "--", name)}`,
    );
  }

  const edits: SetupEdit[] = [
    { path: paths.config, editor: "block", lines: inConfig },
    { path: paths.credentials, editor: "block", lines: inCredentials },
  ];
  const names = ["default", ...targets.map(({ name }) => name)];
  const cache = cliCachePath(machine.home);
  return {
    edits: [...edits.filter(({ lines }) => lines.length > 0), {
      path: cache,
      editor: "aws-cache",
      lines: [],
    }],
    // Without it, version 1 of the Go SDK and version 2 of the JavaScript one skip the config file.
    variables: [{ name: "AWS_SDK_LOAD_CONFIG", value: "1", isSwitch: true }],
    shellLines: [staleLinkRemoval(cache)],
    rivals: [
      ...["AWS_PROFILE", "AWS_DEFAULT_PROFILE"].filter((name) =>
        !names.includes(machine.env(name) ?? "")
      ),
      "AWS_WEB_IDENTITY_TOKEN_FILE",
    ],
    notes: hasOwnDefault
      ? [`your default AWS profile stays; pass --profile ${targets[0].name}`]
      : [],
  };
}

/** The helper makes the link at the CLI's cache, so all that `setup` does is clear up a stale one. */
export const edit: Editor = planRestore;

export function editedFiles({ env, home }: Machine, targets: AwsTarget[]): SetupEdit[] {
  const { config, credentials } = awsPaths(env);
  const regionsUnder = (headerOf: (profile: string) => string) =>
    profilesOf(targets).flatMap(([profile, { region }]) => [
      headerOf(profile),
      ...regionLines(region),
    ]);
  return [
    { path: config, editor: "block", lines: regionsUnder(configHeader) },
    { path: credentials, editor: "block", lines: regionsUnder((profile) => `[${profile}]`) },
    { path: cliCachePath(home), editor: "aws-cache", lines: [] },
  ];
}

/** Each profile's name with its target, and last the default. */
function profilesOf(targets: AwsTarget[]): [string, AwsTarget][] {
  const first = targets.find(({ name }) => name === "default") ?? targets[0];
  if (!first) return [];
  const named = targets.filter(({ name }) => name !== "default");
  return [...named.map((target): [string, AwsTarget] => [target.name, target]), ["default", first]];
}

function configHeader(profile: string): string {
  return profile === "default" ? "[default]" : `[profile ${profile}]`;
}

function regionLines(region?: string): string[] {
  return region ? [`region = ${region}`] : [];
}
