// How git would reach a place's neighbours without our rules.
import { type Env, withOverrides } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import { lstatIfExists } from "../../system/read.ts";
import type { Machine } from "../setup/wiring.ts";
import { gitSettings, isOurs, winningRule } from "./config.ts";
import { pathOf, type UsesHttp } from "./rewrites.ts";

/** Cursor turns this host's SSH addresses into HTTPS, and may write its rules after setup has run. */
const CURSORS_HOST = "github.com";

const SSH_VARIABLES = ["SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND"];

/** A line of our config. Only some shells have those variables, so the rules must outlast them. */
export const SSH_NOTE = "# A shell here has had an SSH agent or an SSH command for git.";

export function hasSeenSshVariable({ env, read }: Machine, ownConfig: string): boolean {
  return SSH_VARIABLES.some((name) => env(name)) || read(ownConfig).startsWith(SSH_NOTE);
}

/** For a check whose result should be the same in every shell. */
export function withoutSshVariables(env: Env): Env {
  return withOverrides(env, Object.fromEntries(SSH_VARIABLES.map((name) => [name, ""])));
}

export function transportOn(home: string, hasSshVariable: boolean): UsesHttp {
  // A checkout has no say in the rules for the whole machine, and git may be installed later.
  const settings =
    attempt(() => gitSettings(String.raw`^(url\..*\.insteadof|core\.sshcommand)$`, "/")) ?? [];
  const rules = settings.filter((it) => it.name === "url.insteadof" && !isOurs(it));
  const mayHaveKey = attempt(() => lstatIfExists(`${home}/.ssh`)) !== undefined ||
    hasSshVariable ||
    settings.some(({ name }) => name === "core.sshcommand");
  return (place, start) => {
    const { origin, host } = new URL(place);
    const rule = winningRule(rules, `${start}${pathOf(place)}`);
    if (!rule && host === CURSORS_HOST && !mayHaveKey) return true;
    return attempt(() => new URL(rule?.address ?? start).origin) === origin;
  };
}
