// Reads AWS's config and credentials files by the rules of the AWS CLI. Nothing here edits them.
import type { Env } from "../../system/env.ts";
import { absolutePath } from "../../system/paths.ts";

export interface Setting {
  value: string;
  /** The indented lines under a key such as `s3 =`. */
  nested: string[];
}

export type AwsProfile = Map<string, Setting>;

/** Keys that say who the caller is, as opposed to how it calls. */
const CREDENTIAL_KEY =
  /^(aws_(access|secret|session|security|account)_|role_|credential_|source_profile|web_identity_|sso_|login_session|mfa_serial|external_id|duration_seconds)/;

export function awsPaths(env: Env): { config: string; credentials: string } {
  function pathOf(variable: string, name: string): string {
    const expanded = (env(variable) ?? `~/.aws/${name}`)
      .replace(/\$(\w+)|\$\{([^}]*)\}/g, (all, bare, braced) => env(bare ?? braced) ?? all)
      .replace(/^~(?=\/)/, () => env("HOME") ?? "");
    return absolutePath(expanded);
  }
  return {
    config: pathOf("AWS_CONFIG_FILE", "config"),
    credentials: pathOf("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
  };
}

/** The sections of a file, by the text between their brackets. */
function parseSections(text: string): Map<string, AwsProfile> {
  const sections = new Map<string, AwsProfile>();
  let section: AwsProfile = new Map();
  let last: { setting: Setting; indent: number } | undefined;
  for (const line of text.replace(/^\xef\xbb\xbf/, "").split(/\r\n?|\n/)) {
    // Not trim(), which would take a byte of a character such as à for a space.
    const indent = line.search(/[^ \t]/);
    const content = withoutBlanks(line);
    if (indent < 0 || /^[#;]/.test(content)) continue;
    if (content.startsWith("[")) {
      sections.set(withoutBlanks(content.slice(1, content.indexOf("]"))), section = new Map());
      last = undefined;
    } else if (last && indent > last.indent) {
      last.setting.nested.push(content);
    } else if (/^[^=:]+[=:]/.test(content)) {
      const at = content.search(/[=:]/);
      last = { setting: { value: withoutBlanks(content.slice(at + 1)), nested: [] }, indent };
      section.set(withoutBlanks(content.slice(0, at)).toLowerCase(), last.setting);
    }
  }
  return sections;
}

function withoutBlanks(text: string): string {
  let end = text.length;
  while (end > 0 && " \t".includes(text.charAt(end - 1))) end--;
  return text.slice(0, end).replace(/^[ \t]+/, "");
}

/** The config file's sections of one sort, such as `[profile 'my dev']`, by name. */
export function namedSections(
  config: string,
  sort: "profile" | "services",
): Map<string, AwsProfile> {
  const named = new Map<string, AwsProfile>();
  for (const [header, section] of parseSections(config)) {
    const [, word, name = ""] = /^(\w+)[ \t]+([^ \t].*)$/s.exec(header) ?? [];
    if (word === sort) named.set(name.replace(/^(["'])(.*)\1$/s, "$2"), section);
    else if (header === "default" && sort === "profile") named.set(header, section);
  }
  return named;
}

/** Every profile, with the credentials file's keys over the config file's. */
export function parseProfiles(config: string, credentials: string): Map<string, AwsProfile> {
  const profiles = namedSections(config, "profile");
  for (const [name, section] of parseSections(credentials)) {
    profiles.set(name, new Map([...profiles.get(name) ?? [], ...section]));
  }
  return profiles;
}

export function hasCredentials(profile?: AwsProfile): boolean {
  return [...profile?.keys() ?? []].some((key) => CREDENTIAL_KEY.test(key));
}

/** The lines of a profile that leave its identity out. */
export function settingLines(profile: AwsProfile): string[] {
  return [...profile].flatMap(([key, { value, nested }]) =>
    CREDENTIAL_KEY.test(key)
      ? []
      : [value ? `${key} = ${value}` : `${key} =`, ...nested.map((line) => `  ${line}`)]
  );
}
