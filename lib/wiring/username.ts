// git and docker send a token as the password of some user.
import { matching } from "../targets/parsers.ts";
import type { Key, Target } from "../targets/target.ts";

/** GitHub wants this name beside a token, and most other servers take any. */
const DEFAULT_USERNAME = "x-access-token";

export const USERNAME_KEY: Key = {
  about:
    `The user name that git and docker send with the token. The default is ${DEFAULT_USERNAME}.`,
  parse: matching(/^[!-9;-~]{1,256}$/, "not a user name without spaces or colons"),
};

export function usernameOf({ username }: Target & { username?: string }): string {
  return username ?? DEFAULT_USERNAME;
}
