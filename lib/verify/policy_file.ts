import type * as v from "valibot";
import { usageError } from "../system/errors.ts";
import { parseSettings, settingsObject } from "../system/jsonc.ts";
import { reading } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { DEFAULT_LEEWAY_MS, type PolicyLayer } from "./policy.ts";
import { ruleKeys, rulesOf, topLevelKeys } from "./policy_schema.ts";
import type { Rule } from "./rule.ts";

const MAX_POLICY_BYTES = MIB;

const ruleSchema = settingsObject(ruleKeys);
const policySchema = settingsObject({ ...topLevelKeys, rules: rulesOf(ruleSchema), ...ruleKeys });

type ReadText = (path: string, maxBytes: number) => string;

/** A policy file as one layer. It always has a leeway, so that a flag can only shorten that. */
export function readPolicy(path: string, readText: ReadText): PolicyLayer {
  return { leewayMs: DEFAULT_LEEWAY_MS, ...readStatedPolicy(path, readText) };
}

/** Reads a JSONC policy, whose keys are the names of `verify`'s flags. */
export function readStatedPolicy(path: string, readText: ReadText): PolicyLayer {
  const file = reading(
    `the policy ${path}`,
    () => parseSettings(readText(path, MAX_POLICY_BYTES), policySchema),
  );
  // More likely a failed download than a wish to check nothing.
  if (Object.keys(file).length === 0) throw usageError(`the policy ${path} is empty`);
  const { aud, issuer, nonce, once, leeway: leewayMs } = file;
  const rules = file.rules?.map(toRule);
  const layer = { ...toRule(file), aud, issuer, nonce, once, leewayMs, rules };
  // Spread over a program's own options, an undefined key would erase one of its conditions.
  return Object.fromEntries(Object.entries(layer).filter(([, value]) => value !== undefined));
}

function toRule(stated: v.InferOutput<typeof ruleSchema>): Rule {
  const { team, sub, claims, repo } = stated;
  return {
    team,
    sub,
    claims,
    repo,
    exactRepos: stated["exact-repos"],
    anyOwner: stated["any-owner"],
  };
}
