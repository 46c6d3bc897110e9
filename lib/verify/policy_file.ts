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

/** Reads a JSONC policy, whose keys are the names of `verify`'s flags. */
export function readPolicy(
  path: string,
  readText: (path: string, maxBytes: number) => string,
): PolicyLayer {
  const file = reading(
    `the policy ${path}`,
    () => parseSettings(readText(path, MAX_POLICY_BYTES), policySchema),
  );
  // More likely a failed download than a wish to check nothing.
  if (Object.keys(file).length === 0) throw usageError(`the policy ${path} is empty`);
  const { aud, issuer, nonce, once, leeway: leewayMs = DEFAULT_LEEWAY_MS } = file;
  return { ...toRule(file), aud, issuer, nonce, once, leewayMs, rules: file.rules?.map(toRule) };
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
