// One command often runs another. This variable tells an inner wrapper what an outer run has given.
import type { Env, EnvChanges } from "../../system/env.ts";
import { fingerprint } from "../../system/fingerprint.ts";
import { isObject, jsonIn } from "../../system/json.ts";

const RECORD = "CURSOR_ID_GIVEN";

export interface Given {
  /** The variables that `exec` was asked for. A wrapper leaves them alone. */
  variables: string[];
  /** Likewise the rows of the wiring table that `exec` has given a target. */
  programs: string[];
  /** The variables that a wrapper set, each with the `markOf` its value. */
  wrapped: Record<string, unknown>;
  /** The last call of a wrapper, and how many times in a row it has been made again. */
  call?: string;
  repeats?: number;
}

export function givenIn(env: Env): Given {
  const { variables, programs, wrapped, call, repeats } = jsonIn(env(RECORD) ?? "{}");
  return {
    variables: Array.isArray(variables) ? variables : [],
    programs: Array.isArray(programs) ? programs : [],
    wrapped: isObject(wrapped) ? wrapped : {},
    call: typeof call === "string" ? call : undefined,
    repeats: Number(repeats) || 0,
  };
}

export function recording(given: Given): EnvChanges {
  return { [RECORD]: JSON.stringify(given) };
}

/** Enough to notice that a value has been changed, and too little to work the value out from. */
export function markOf(value: string): string {
  return fingerprint(value).slice(-4);
}
