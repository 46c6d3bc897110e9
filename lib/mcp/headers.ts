import { usageError } from "../system/errors.ts";

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** The user's own headers, with names in lower case. A value may be secret, and is never shown. */
export function checkedHeaders(given: [string, string][]): Record<string, string> {
  return Object.fromEntries(given.map(([written, value]) => {
    const name = written.trim().toLowerCase();
    if (!HEADER_NAME.test(name)) throw usageError("a header's name is not valid");
    if (!/^[\t -~]*$/.test(value.trim())) {
      throw usageError(`the header ${name} must be one line of ASCII`);
    }
    if (!value.trim()) throw usageError(`the header ${name} is empty`, "is a variable unset?");
    return [name, value.trim()];
  }));
}

/** Where the user gave a server something that looks like an API key, in words for a message. */
export function ownKeyIn(url: URL, headers: Record<string, string>): string | undefined {
  const isKeyName = (name: string) => /key|token|secret|auth|password/i.test(name);
  if (headers.authorization) return "the Authorization header";
  const header = Object.keys(headers).find(isKeyName);
  if (header) return `the header ${header}`;
  return [...url.searchParams.keys()].some(isKeyName) ? "the key in the server's URL" : undefined;
}
