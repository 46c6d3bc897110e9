// Google's libraries and gcloud merge standard error into standard output, so under
// `issue --format gcp` even a mistyped flag must be reported as their JSON and nothing else.
import type { Token } from "../../identity/token_request.ts";
import { CursorIdError, oneLineOf } from "../../system/errors.ts";
import { redactTokens } from "../../system/text.ts";
import type { TypedFlags } from "../args/command.ts";

export function googleSuccess({ token, expiresAt }: Token): string {
  return JSON.stringify({
    version: 1,
    success: true,
    token_type: "urn:ietf:params:oauth:token-type:jwt",
    id_token: token,
    expiration_time: expiresAt,
  });
}

export function googleFailure(error: unknown, typed: TypedFlags): string | undefined {
  if (!typed.get("--format")?.includes("gcp")) return undefined;
  const code = error instanceof CursorIdError ? error.code : "failed";
  const message = redactTokens(oneLineOf(error));
  return JSON.stringify({ version: 1, success: false, code, message });
}
