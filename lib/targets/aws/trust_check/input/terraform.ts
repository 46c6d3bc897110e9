import { usageError } from "../../../../system/errors.ts";
import { isObject, type JsonObject } from "../../../../system/json.ts";
import type { Role } from "../policy.ts";
import { embeddedRoles } from "./cloudformation.ts";
import { type RoleList, roleWith } from "./policy_text.ts";

export const PLAN_HINT = "check a plan's JSON: terraform plan -out=tfplan && " +
  "terraform show -json tfplan | cursor-id trust check";

const POLICY_ATTRIBUTES = new Map<unknown, string>([
  ["aws_iam_role", "assume_role_policy"],
  ["awscc_iam_role", "assume_role_policy_document"],
]);
const DEPLOYS_TEMPLATE = /^aws(?:cc)?_(?:cloudformation_stack(?:_set)?|cloudcontrolapi_resource)$/;

const UNTIL_APPLIED = "its policy is unknown until it is applied; write out each value that it " +
  "takes from a new resource, such as a provider's ARN, or apply that resource first with -target";

/** Reads what `terraform show -json` prints for a plan or a state, or a state file. */
export function terraformRoles(top: JsonObject): RoleList {
  const shown = top.planned_values ?? top.values;
  if (top.errored || objectsIn(top.deferred_changes).length > 0) {
    const gap = {
      cause: "the plan is incomplete",
      remedy: "Check a plan that has no errors and defers nothing.",
    };
    return { roles: isObject(shown) ? rolesInModule(shown.root_module) : [], gap };
  }
  if (isObject(shown)) return { roles: rolesInModule(shown.root_module) };
  if (Array.isArray(top.resources)) {
    return { roles: objectsIn(top.resources).flatMap(rolesInState) };
  }
  // `show -json` prints this much when it is given no plan and there is no state.
  throw usageError("is Terraform's, but holds neither a plan nor a current state", PLAN_HINT);
}

/** A plan's values leave out what it destroys, and any attribute that is not known yet. */
function rolesInModule(module: unknown): Role[] {
  if (!isObject(module)) return [];
  return [
    ...objectsIn(module.resources)
      .flatMap((resource) => roleOf(resource, String(resource.address), resource.values)),
    ...objectsIn(module.child_modules).flatMap(rolesInModule),
  ];
}

function rolesInState(resource: JsonObject): Role[] {
  const address = [resource.module ?? [], resource.type, resource.name].flat().join(".");
  return objectsIn(resource.instances).flatMap(({ index_key: key, attributes }) =>
    roleOf(resource, key === undefined ? address : `${address}[${JSON.stringify(key)}]`, attributes)
  );
}

function roleOf({ mode, type }: JsonObject, name: string, values: unknown): Role[] {
  const attribute = POLICY_ATTRIBUTES.get(type);
  if (mode === "data") return [];
  if (!attribute) return DEPLOYS_TEMPLATE.test(String(type)) ? embeddedRoles(name, values) : [];
  const policy = isObject(values) && values[attribute];
  return [policy ? roleWith(name, policy) : { name, statements: [], unknown: UNTIL_APPLIED }];
}

function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}
