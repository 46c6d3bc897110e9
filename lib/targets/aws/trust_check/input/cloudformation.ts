import { attempt } from "../../../../system/errors.ts";
import { isObject, type JsonObject } from "../../../../system/json.ts";
import { listOf, type Role } from "../policy.ts";
import { parseJson } from "./json.ts";
import { MAX_POLICY_LENGTH, roleWith } from "./policy_text.ts";

const UNTIL_DEPLOYED = "it is not known until the template is deployed; write its policy out, " +
  "or check the deployed role";
/** IAM takes no longer one. */
const LONGEST_URL = 255;

/** The roles of a template's `Resources`, by logical id. A resource's `Condition` may come true. */
export function templateRoles(resources: JsonObject): Role[] {
  return Object.entries(resources).flatMap(([name, resource]): Role[] => {
    const unknown = { name, statements: [], unknown: UNTIL_DEPLOYED };
    // A loop or a macro, which may stand for any resources.
    if (name.startsWith("Fn::")) {
      return name === "Fn::Transform" || JSON.stringify(resource).includes("AssumeRolePolicy")
        ? [unknown]
        : [];
    }
    if (!isObject(resource)) return [];
    const { Type, Properties } = resource;
    const policy = isObject(Properties) && Properties.AssumeRolePolicyDocument;
    if (policy) return [roleOf(name, { policy, resources }) ?? unknown];
    if (Type === "AWS::CloudFormation::StackSet") return embeddedRoles(name, Properties);
    // A resource with no type gets one from a macro.
    return Type === "AWS::IAM::Role" || typeof Type !== "string" ? [unknown] : [];
  });
}

/** Stands for the roles of a template that a resource carries as text, if it has any. */
export function embeddedRoles(name: string, properties: unknown): Role[] {
  const unknown = "it holds a template that makes roles; check that template by itself";
  return JSON.stringify(properties ?? "").includes("AssumeRolePolicyDocument")
    ? [{ name, statements: [], unknown }]
    : [];
}

/** Undefined if the policy's very structure is computed, as by `Fn::If`. */
function roleOf(
  name: string,
  { policy, resources }: { policy: unknown; resources: JsonObject },
): Role | undefined {
  const text = JSON.stringify(policy);
  const isComputed = /"(Ref|Fn::[\w:]+)":|\{\{resolve:/.test(text);
  if (!isComputed || text.length > MAX_POLICY_LENGTH) return roleWith(name, policy);
  return attempt(() => {
    const resolved = resolve(policy, resources);
    const document = typeof resolved === "string" ? parseJson(resolved) : resolved;
    // Under the older version a placeholder would be read as plain text, and so as a whole id.
    return isObject(document) ? roleWith(name, { ...document, Version: "2012-10-17" }) : undefined;
  });
}

/**
 * Replaces each intrinsic function with text, in which `${…}` stands for whatever is not known. A
 * policy variable looks the same, so no verdict that depends on one is given.
 */
function resolve(value: unknown, resources: JsonObject): unknown {
  if (typeof value === "string") return value.replaceAll("{{resolve:", "${resolve:");
  if (Array.isArray(value)) return value.map((item) => resolve(item, resources));
  if (!isObject(value)) return value;
  const entries = Object.entries(value);
  const call = entries.find(([key]) => key === "Ref" || key.startsWith("Fn::"));
  if (call) return textOfCall(call, resources);
  return Object.fromEntries(entries.map(([key, item]) => [key, resolve(item, resources)]));
}

function textOfCall([name, argument]: [string, unknown], resources: JsonObject): string {
  const [first, second] = listOf(argument);
  if (typeof first !== "string") return `\${${name}}`;
  if (name === "Ref") return textOfReference(first, resources);
  if (name === "Fn::GetAtt") return textOfReference(listOf(argument).join("."), resources);
  if (name === "Fn::Join" && Array.isArray(second) && first.length <= 1) {
    return second.map((part) => resolve(part, resources)).join(first);
  }
  if (name !== "Fn::Sub") return `\${${name}}`;
  return String(resolve(first, resources)).replace(
    /\$\{([\w.]+)\}/g,
    (placeholder, target) =>
      isObject(second) && target in second ? placeholder : textOfReference(target, resources),
  );
}

/** A provider or a role that the template makes has an ARN in the stack's own account. */
function textOfReference(target: string, resources: JsonObject): string {
  const [name = "", attribute] = target.split(".");
  const resource = resources[name];
  const { Type, Properties } = isObject(resource) ? resource : {} as JsonObject;
  const iam = "arn:aws:iam::${AWS::AccountId}";
  const url = isObject(Properties) && Properties.Url;
  const isProvider = Type === "AWS::IAM::OIDCProvider" && (attribute ?? "Arn") === "Arn";
  if (isProvider && typeof url === "string" && url.length <= LONGEST_URL) {
    return `${iam}:oidc-provider/${url.replace(/^https:\/\//, "")}`;
  }
  const isIdentity = Type === "AWS::IAM::Role" || Type === "AWS::IAM::User";
  return isIdentity && attribute === "Arn" ? `${iam}:\${${name}}` : `\${${target}}`;
}
