import { shellCommand } from "../../system/text.ts";
import type { AwsTarget } from "../../targets/aws/settings.ts";
import { withoutOwnLines, withoutOwnSections } from "../setup/block.ts";
import {
  conflict,
  type EditedFile,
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
  const declared = parseProfiles(withoutOwnSections(config), withoutOwnSections(credentials));
  // `aws configure` adds to our sections too, and what it put there is the user's.
  const theirs = parseProfiles(
    withoutOwnLines(config, machine.linesIn(paths.config)),
    withoutOwnLines(credentials, machine.linesIn(paths.credentials)),
  );
  const hasOwnDefault = hasCredentials(theirs.get("default"));
  for (const { name } of targets) {
    if (name === "default" ? hasOwnDefault : declared.has(name)) {
      throw conflict(`AWS already has a profile named ${name}, in ${paths.config} or beside it`);
    }
  }

  const section = (header: string, { name, region }: AwsTarget) => [
    `[${header}]`,
    ...region ? [`region = ${region}`] : [],
    // own_lines.ts relies on this order, and on the "--".
    `credential_process = ${shellCommand(...machine.helper("aws"), "--", name)}`,
  ];
  const inConfig = targets.filter(({ name }) => name !== "default")
    .flatMap((target) => section(`profile ${target.name}`, target));
  const inCredentials: string[] = [];
  const first = targets.find(({ name }) => name === "default") ?? targets[0];
  if (!hasOwnDefault) {
    // A section cannot appear twice in a file, but AWS joins those of the two files.
    const isInConfig = namedSections(withoutOwnSections(config), "profile").has("default");
    const region = theirs.get("default")?.has("region") ? undefined : first.region;
    (isInConfig ? inCredentials : inConfig).push(...section("default", { ...first, region }));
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
    notes: hasOwnDefault ? [`your default AWS profile stays; pass --profile ${first.name}`] : [],
  };
}

/** The helper makes the link at the CLI's cache, so all that `setup` does is clear up a stale one. */
export const edit: Editor = planRestore;

export function editedFiles({ env, home }: Machine): EditedFile[] {
  const files = Object.values(awsPaths(env)).map((path) => ({ path, editor: "block" }));
  return [...files, { path: cliCachePath(home), editor: "aws-cache" }];
}
