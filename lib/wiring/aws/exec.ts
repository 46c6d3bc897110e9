// The command gets a copy of the config file with one more profile, and that profile selected. Its
// keys come from a credential process, which is the one source that the AWS CLI never saves.
import { fromByteText, readByteText, toByteText } from "../../system/byte_text.ts";
import { Deadline } from "../../system/deadline.ts";
import { MINUTE } from "../../system/duration.ts";
import type { Env, EnvChanges } from "../../system/env.ts";
import { absolutePath, basename } from "../../system/paths.ts";
import { isFile } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { AwsTarget } from "../../targets/aws/settings.ts";
import type { ExecSession } from "../exec/session.ts";
import { divertCliCache, leaveCliCache } from "./cli_cache.ts";
import {
  awsPaths,
  type AwsProfile,
  namedSections,
  parseProfiles,
  settingLines,
} from "./profiles.ts";

export async function prepare(target: AwsTarget, session: ExecSession): Promise<EnvChanges> {
  const { env, folder } = session;
  await session.mintFor(target);
  const paths = awsPaths(env);
  // Like AWS, take anything but a regular file, such as /dev/null, for an empty one.
  const read = (path: string) => (isFile(path) && readByteText(path)) || "";
  const [config, credentials] = [read(paths.config), read(paths.credentials)];
  const selected = toByteText(env("AWS_PROFILE") ?? env("AWS_DEFAULT_PROFILE") ?? "default");
  const profile: AwsProfile = parseProfiles(config, credentials).get(selected) ?? new Map();
  if (target.region) profile.set("region", { value: target.region, nested: [] });

  const helper = session.helper("aws", { ...stsSettings(profile, config, env), ...target });
  const name = `cursor-id-${basename(folder.path)}`;
  const added = [
    `[profile ${name}]`,
    toByteText(`credential_process = ${shellCommand(...helper, target.name)}`),
    ...settingLines(profile),
  ];
  const copy = folder.keep("aws-config", `${config}\n${added.join("\n")}\n`);
  const deadline = new Deadline(MINUTE);
  await divertCliCache({ env, agent: session.agent, deadline }, Deno.pid);
  session.onClose(() => leaveCliCache(env, Deno.pid));
  return {
    AWS_CONFIG_FILE: copy,
    AWS_PROFILE: name,
    // Without it, the first Go SDK and the second JavaScript one skip the config file.
    AWS_SDK_LOAD_CONFIG: "1",
    AWS_DEFAULT_PROFILE: undefined,
    AWS_ROLE_ARN: undefined,
    AWS_WEB_IDENTITY_TOKEN_FILE: undefined,
  };
}

/** What the profile says about reaching STS, where no variable says otherwise. */
function stsSettings(profile: AwsProfile, config: string, env: Env): Partial<AwsTarget> {
  const valueOf = (key: string) => {
    const value = profile.get(key)?.value.split(/[ \t][#;]/)[0];
    return value ? fromByteText(value).trim() : undefined;
  };
  const name = profile.get("services")?.value;
  const services = name ? namedSections(config, "services").get(name) : undefined;
  const forSts = services?.get("sts")?.nested
    .map((line) => /^endpoint_url\s*=\s*(\S+)/.exec(line)?.[1]).find(Boolean);
  const bundle = env("AWS_CA_BUNDLE") ? undefined : valueOf("ca_bundle");
  return {
    region: env("AWS_REGION") ?? env("AWS_DEFAULT_REGION") ?? valueOf("region"),
    endpoint: forSts ?? valueOf("endpoint_url"),
    isFips: valueOf("use_fips_endpoint")?.toLowerCase() === "true",
    ca_file: bundle && absolutePath(bundle),
  };
}
