import * as v from "valibot";
import { usageError } from "../system/errors.ts";
import { isObject, type JsonObject } from "../system/json.ts";
import { settingsObject } from "../system/jsonc.ts";
import type { PolicyLayer } from "../verify/policy.ts";
import { ruleKeys, rulesOf, toggle, topLevelKeys } from "../verify/policy_schema.ts";
import type { Rule } from "../verify/rule.ts";
import { milliseconds, parseOptions, text } from "./options.ts";
import type { PortableVerifyOptions } from "./types.ts";

function withMethods(...names: string[]) {
  return v.optional(v.custom(
    (given) => isObject(given) && names.every((name) => typeof given[name] === "function"),
    `must be an object with ${names.map((name) => `${name}()`).join(" and ")}`,
  ));
}

const ruleOptions = { ...ruleKeys, exactRepos: toggle, anyOwner: toggle };
const ruleSchema = settingsObject(ruleOptions);

const schema = settingsObject({
  ...ruleOptions,
  ...topLevelKeys,
  rules: rulesOf(ruleSchema),
  leewayMs: milliseconds,
  jwks: v.optional(
    v.union([text, v.custom<JsonObject>(isObject)], "must be a key set, or its file or URL"),
  ),
  timeoutMs: milliseconds,
  fetch: v.optional(v.function("must be a function")),
  keyCache: withMethods("read", "write"),
  replayStore: withMethods("record"),
});

/** Checks all of the options, and gives the policy that they state, sharing nothing with them. */
export function policyIn(options: PortableVerifyOptions): PolicyLayer {
  const given = parseOptions(schema, options);
  const { aud, issuer, nonce } = given;
  return {
    ...ruleIn(given),
    aud,
    issuer,
    nonce,
    leewayMs: either(given, "leewayMs", "leeway"),
    once: given.once || given.replayStore !== undefined,
    rules: given.rules?.map(ruleIn),
  };
}

function ruleIn(given: v.InferOutput<typeof ruleSchema>): Rule {
  const { team, sub, claims, repo } = given;
  const exactRepos = either(given, "exactRepos", "exact-repos");
  return { team, sub, claims, repo, exactRepos, anyOwner: either(given, "anyOwner", "any-owner") };
}

/** The value of an option that a policy file spells in another way. */
function either<T, K extends keyof T & string>(given: T, name: K, nameInFile: K): T[K] {
  if (given[name] !== undefined && given[nameInFile] !== undefined) {
    throw usageError(`the options ${name} and ${nameInFile} mean the same; give one of them`);
  }
  return given[name] ?? given[nameInFile];
}
