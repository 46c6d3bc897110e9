// How git would reach a place's neighbours without our rules.
import { attempt } from "../../system/errors.ts";
import { lstatIfExists } from "../../system/read.ts";
import type { Machine } from "../setup/wiring.ts";
import { gitSettings, isOurs, winningRule } from "./config.ts";
import { pathOf, type UsesHttp } from "./rewrites.ts";

/** Cursor turns this host's SSH addresses into HTTPS, and may write its rules after setup has run. */
const CURSORS_HOST = "github.com";

export function transportOn({ home }: Machine): UsesHttp {
  // A checkout has no say in the rules for the whole machine, and git may be installed later.
  const rules = (attempt(() => gitSettings(String.raw`^url\..*\.insteadof$`, "/")) ?? [])
    .filter((rule) => !isOurs(rule));
  const mayHaveKey = attempt(() => lstatIfExists(`${home}/.ssh`)) !== undefined;
  return (place, start) => {
    const { origin, host } = new URL(place);
    const rule = winningRule(rules, `${start}${pathOf(place)}`);
    if (!rule && host === CURSORS_HOST && !mayHaveKey) return true;
    return attempt(() => new URL(rule?.address ?? start).origin) === origin;
  };
}
