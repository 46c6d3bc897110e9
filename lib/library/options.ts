import * as v from "valibot";
import { CursorIdError, usageError } from "../system/errors.ts";

export const text = v.pipe(v.string("must be text"), v.nonEmpty("is empty"));
export const maybeText = v.optional(text);

const LONGEST_TIMER_MS = 2 ** 31 - 1;
export const milliseconds = v.optional(v.pipe(
  v.number("must be a number of milliseconds"),
  v.minValue(0, "is negative"),
  v.maxValue(LONGEST_TIMER_MS, "is too long"),
));

/** Types stop neither a NaN nor a misspelt key, and either could switch a check off. */
export function parseOptions<S extends v.GenericSchema>(
  schema: S,
  options: unknown,
): v.InferOutput<S> {
  const result = v.safeParse(schema, options, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const name = v.getDotPath(issue);
  const complaint = issue.expected === `"${name}"` ? "is required" : issue.message;
  throw usageError(`${name ? `the option ${name}` : "the options"} ${complaint}`);
}

/** The option that does what each of the command's flags does. */
const OPTION_OF_FLAG: Record<string, string> = {
  "--any-owner": "anyOwner",
  "--aud": "aud",
  "--exact-repos": "exactRepos",
  "--issuer": "issuer",
  "--jwks": "jwks",
  "--nonce": "nonce",
  "--once": "once",
  "--repo": "repo",
  "--socket": "socket",
  "--sub": "sub",
  "--sub-claim": "subClaim",
  "--team": "team",
  "--timeout": "timeoutMs",
};

/** Throws an error of the code that the command shares, with options named in place of flags. */
export function rethrow(error: unknown): never {
  if (!(error instanceof CursorIdError)) throw error;
  const reword = (text: string) =>
    text.replace(
      /(?<!\S)--[a-z-]+/g,
      (flag) => OPTION_OF_FLAG[flag] ? `\`${OPTION_OF_FLAG[flag]}\`` : flag,
    );
  const { kind, message, code, hint, retry } = error;
  throw new CursorIdError(kind, reword(message), { code, hint: hint && reword(hint), retry });
}
