import { outputOf } from "../../system/child.ts";

/** One setting, as git sees it in some folder. `address` and `value` may hold a token. */
export interface GitSetting {
  /** Undefined if it comes from a variable or from git's command line. */
  file?: string;
  /** The key without its address, in lower case, such as `url.insteadof`. */
  name: string;
  address?: string;
  value: string;
}

/** The settings whose keys match an extended regular expression, in the order that git reads them. */
export function gitSettings(keys: string, folder = "."): GitSetting[] {
  const listing = ["config", "--null", "--show-origin", "--get-regexp", keys];
  const output = outputOf(["git", "-C", folder, ...listing]) ?? "";
  const entries = output.matchAll(/([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g);
  return [...entries].map(([, origin = "", key = "", value = ""]) => {
    const [first, last] = [key.indexOf("."), key.lastIndexOf(".")];
    return {
      file: /^file:(.*)/s.exec(origin)?.[1],
      name: key.slice(0, first) + key.slice(last),
      address: first < last ? key.slice(first + 1, last) : undefined,
      value,
    };
  });
}

export function isOurs({ file }: GitSetting): boolean {
  return file?.endsWith("/cursor-id/setup/gitconfig") ?? false;
}

/** Of these `insteadOf` rules, the one that git would apply: the first of the longest. */
export function winningRule(rules: GitSetting[], url: string): GitSetting | undefined {
  return rules.filter(({ value }) => url.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length)[0];
}
