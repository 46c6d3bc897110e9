import { unknown } from "valibot";
import { CursorIdError, usageError } from "../../../system/errors.ts";
import { isObject, type JsonObject } from "../../../system/json.ts";
import { parseSettings } from "../../../system/jsonc.ts";
import { MIB } from "../../../system/text.ts";
import { templateRoles } from "./input/cloudformation.ts";
import { parseJson } from "./input/json.ts";
import { MAX_POLICY_LENGTH, policyOf, type RoleList, roleWith } from "./input/policy_text.ts";
import { PLAN_HINT, terraformRoles } from "./input/terraform.ts";

/** An account has at most 10,000 roles, and the AWS CLI prints about 1 KiB for each. */
export const MAX_ROLES_BYTES = 32 * MIB;

const LISTING_HINT = "give it the output of: aws iam list-roles --output json";
const FORMS_HINT =
  `${LISTING_HINT}; or a CloudFormation template, as cdk synth prints; or ${PLAN_HINT}`;

/** Forms that are not read, each with how to get one that is. */
const OTHER_FORMS: [start: RegExp, name: string, hint: string][] = [
  [
    /^(resource|data|module|provider|variable) +"|^(terraform|locals) *\{/m,
    "Terraform's source",
    PLAN_HINT,
  ],
  [
    /^(Terraform|OpenTofu) (used the selected|will perform)|^\{"@level"/m,
    "a plan's log",
    PLAN_HINT,
  ],
  [/^ROLES?\t|^\| +(ListRoles|GetRole) /m, "the AWS CLI's text", LISTING_HINT],
];

const MORE_PAGES = {
  cause: "the listing has more pages",
  remedy: "List the roles again without --max-items or --no-paginate.",
};

type Parser = (text: string) => unknown;

/** The parser for a text. YAML's takes long to load, so it is loaded only for YAML. */
export async function parserFor(text: string): Promise<Parser> {
  if (/^\s*([{["]|%7B|\/[/*]|$)/i.test(text)) return parseJsonInput;
  return (await import("./input/yaml.ts")).parseYaml;
}

/** Reads a trust policy, the AWS CLI's roles, a Terraform plan or state, or a template. */
export function parseRoles(text: string, parse: Parser = parseJsonInput): RoleList {
  try {
    return rolesIn(parse(text));
  } catch (error) {
    const [, name, hint] = OTHER_FORMS.find(([start]) => start.test(text)) ?? [];
    if (name) throw usageError(`is ${name}, which cannot be judged`, hint);
    if (!(error instanceof CursorIdError) || error.hint) throw error;
    if (/^\}\s*^\{/m.test(text)) {
      throw usageError(error.message, "join several documents with: jq -s .");
    }
    throw parse === parseJsonInput ? error : usageError(error.message, FORMS_HINT);
  }
}

/** A policy written by hand may have comments, and its author wants the line of a mistake. */
function parseJsonInput(text: string): unknown {
  if (text.trim() === "") throw usageError("is empty");
  if (/^\s*%/.test(text)) return text.trim();
  try {
    return parseJson(text);
  } catch (error) {
    if (text.length > MAX_POLICY_LENGTH) throw error;
    return parseSettings(text, unknown());
  }
}

function rolesIn(value: unknown): RoleList {
  // `--query` and `jq -s` give a list of any of the other forms.
  if (Array.isArray(value)) {
    const lists = value.map(rolesIn);
    return { roles: lists.flatMap(({ roles }) => roles), gap: lists.find(({ gap }) => gap)?.gap };
  }
  const isPolicy = isObject(value)
    ? "Statement" in value
    : typeof value === "string" && /^\s*(\{|%7B)/i.test(value);
  if (isPolicy) return { roles: [{ statements: policyOf(value) }] };
  const list = isObject(value) && rolesInObject(value);
  if (list) return list;
  throw usageError("is neither a trust policy nor a list of roles", FORMS_HINT);
}

function rolesInObject(top: JsonObject): RoleList | undefined {
  const { RoleName, Arn, AssumeRolePolicyDocument: policy } = top;
  if (policy) {
    const name = [RoleName, Arn].find((text) => typeof text === "string") ?? "with no name";
    return { roles: [roleWith(name, policy)] };
  }
  const lists = [top.Roles, top.RoleDetailList, top.Role].filter((list) => list !== undefined);
  if (lists.length > 0) {
    return { ...rolesIn(lists), ...(top.IsTruncated || top.NextToken) ? { gap: MORE_PAGES } : {} };
  }
  if (isObject(top.Resources)) return { roles: templateRoles(top.Resources) };
  if (isObject(top.TemplateBody)) return rolesInObject(top.TemplateBody);
  if (top.TemplateBody) {
    throw usageError("holds a template as text", "unwrap it with: jq -r .TemplateBody");
  }
  return top.format_version || top.terraform_version ? terraformRoles(top) : undefined;
}
