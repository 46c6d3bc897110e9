/** The parameters of a `WWW-Authenticate` header, such as `error`, `scope` and `resource_metadata`. */
export type Challenge = Partial<Record<string, string>>;

// oauth4webapi keeps its parser to itself, and gives up on the unquoted URLs that servers send.
const PARAMETER = /(?:^|[\s,])([\w-]{1,32}) ?= ?(?:"((?:[^"\\]|\\.)*)"|([^\s,"]*))/g;

export function parseChallenge(header: string | null): Challenge {
  return Object.fromEntries(
    [...(header ?? "").matchAll(PARAMETER)].reverse().map((
      [, name = "", quoted, bare],
    ) => [name.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare]),
  );
}

/** Undefined unless the reply asks for a sign-in, which some gateways do with a 403. */
export function challengeIn(
  { status, headers }: Pick<Response, "status" | "headers">,
): Challenge | undefined {
  const header = headers.get("www-authenticate");
  return status === 401 || (status === 403 && header) ? parseChallenge(header) : undefined;
}

/** The scopes in these lists, each once. A list may be separated by spaces or be absent. */
export function scopesIn(...lists: (string | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list) => list?.match(/\S+/g) ?? []))];
}
