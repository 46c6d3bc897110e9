import { isObject } from "../system/json.ts";

/** The field of that very name, or else the one at a path such as `db.password`. */
export function fieldOf(object: unknown, name: string): unknown {
  return memberOf(object, name) ?? name.split(".").reduce(memberOf, object);
}

function memberOf(object: unknown, key: string): unknown {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}
