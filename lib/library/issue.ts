import { DEFAULT_TIMEOUT_MS, type GetTokenOptions } from "../identity/get_token.ts";
import type { Token } from "../identity/token_request.ts";
import type { Expiring } from "../system/cache.ts";
import { Deadline } from "../system/deadline.ts";
import { settingsObject } from "../system/jsonc.ts";
import { toggle } from "../verify/policy_schema.ts";
import { maybeText, milliseconds, parseOptions, rethrow, text } from "./options.ts";
import { keepAlive } from "./timing.ts";
import type { IssueOptions } from "./types.ts";

const schema = settingsObject({
  aud: text,
  nonce: maybeText,
  subClaim: maybeText,
  socket: maybeText,
  fresh: toggle,
  noCache: toggle,
  minTtlMs: milliseconds,
  timeoutMs: milliseconds,
});

/** `issueToken`, given the runtime's way to a token. */
export async function issueThrough(
  getToken: (request: IssueOptions & GetTokenOptions) => Promise<Expiring<Token>>,
  options: IssueOptions,
): Promise<Token> {
  const request = parseOptions(schema, options);
  const deadline = new Deadline(request.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  try {
    const { value } = await keepAlive(getToken({ ...request, deadline }));
    return { ...value };
  } catch (error) {
    rethrow(error);
  }
}
