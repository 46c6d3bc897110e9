// What the entry of every runtime exports.
export { CursorIdError, type ErrorKind } from "../system/errors.ts";
export type { Rule } from "../verify/rule.ts";
export { type Claims, type Failure, statusOf, type Verdict } from "../verify/verdict.ts";
export type { KeyCache, ReplayStore, RuleOptions, Verify } from "./types.ts";
