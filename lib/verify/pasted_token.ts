import { attempt } from "../system/errors.ts";
import { parseJsonObject } from "../system/json.ts";
import { looksLikeJwt } from "../system/jwt.ts";

/**
 * The token in text as people paste it: after `Bearer` or `Authorization:`, in quotes, over several
 * lines, or inside the socket's JSON reply. Whether it really is one is for the verifier to say.
 */
export function extractToken(pasted: string): string {
  const text = pasted.trim();
  if (looksLikeJwt(text)) return text;
  if (text.startsWith("{")) {
    const token = attempt(() => parseJsonObject(text.replace(/\s/g, "")).token);
    return typeof token === "string" ? token : text;
  }
  return text
    .replace(/["'`‘’“”]/g, "")
    .replace(/^\s*(?:authorization\s*:\s*)?(?:bearer\s+)?/i, "")
    .replace(/\\(?=\s|$)|\s/g, "");
}
