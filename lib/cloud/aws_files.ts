import type { EnvChanges } from "../system/child.ts";
import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { writeAtomic } from "../system/write.ts";

const FILES = { AWS_CONFIG_FILE: "config", AWS_SHARED_CREDENTIALS_FILE: "credentials" };

const CREDENTIAL_SETTING =
  /^\s*(aws_(access|secret|session|security)|role_|credential_|source_profile|web_identity_|sso_|login_session)\w*\s*[=:]/i;

/**
 * Some AWS SDKs prefer the default profile's credentials to the web-identity variables. Where it has
 * any, the command gets copies of the files without them, and keeps its region and other profiles.
 */
export function hideDefaultProfileCredentials(env: Env, dir: string): EnvChanges {
  const changes: EnvChanges = {};
  for (const [variable, name] of Object.entries(FILES)) {
    const path = (env(variable) ?? `~/.aws/${name}`).replace(/^~/, () => env("HOME") ?? "");
    const lines = attempt(() => readFoundFile(path, { maxBytes: MIB }))?.split("\n") ?? [];
    let isDefault = false;
    const kept = lines.filter((line) => {
      if (/^\s*\[/.test(line)) isDefault = /^\s*\[\s*(profile\s+)?default\s*\]/.test(line);
      return !(isDefault && CREDENTIAL_SETTING.test(line));
    });
    if (kept.length < lines.length) {
      writeAtomic(changes[variable] = `${dir}/aws-${name}`, kept.join("\n"));
    }
  }
  return changes;
}

/** Where the AWS CLI saves the keys that it gets for a role session. No variable turns that off. */
export async function cliCachePath(
  env: Env,
  session: { roleArn: string; sessionName: string },
): Promise<string> {
  const [arn, name] = [session.roleArn, session.sessionName].map((text) => JSON.stringify(text));
  const key = new TextEncoder().encode(`{"RoleArn": ${arn}, "RoleSessionName": ${name}}`);
  const digest = [...new Uint8Array(await crypto.subtle.digest("SHA-1", key))];
  const hex = digest.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return `${env("HOME")}/.aws/cli/cache/${hex}.json`;
}
