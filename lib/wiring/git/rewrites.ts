// Cursor's `insteadOf` rules put its own token in every address of a host, and git then asks no
// helper. The rule with the longest matching prefix wins, so ours are longer. They put a user name
// of ours in the address, which selects our helper whatever the letter case of the path.
//
// A prefix can also catch an address that no target lists, such as acme/library for acme/lib. The
// helper then answers as git would have without us; see fallback.ts.

export const REWRITE_USER = "cursor-id";

/** Every mix of cases is listed up to here, so that few other owners' addresses are caught. */
const MIN_PREFIX_LENGTH = 4;
/** Bounds the rules for one place. */
const MAX_PREFIX_LENGTH = 64;
const FIRST_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-.~";

/** The start of an address that leads git to our helper. */
export function rewrittenOrigin(place: string): string {
  const { protocol, host } = new URL(place);
  return `${protocol}//${REWRITE_USER}@${host}`;
}

/** The ways to write the part of a place's address that comes before its path. */
export function spellingsOf(place: string): string[] {
  const { origin, hostname } = new URL(place);
  return [
    `${origin}/`,
    `git@${hostname}:`,
    `ssh://git@${hostname}/`,
    `ssh://git@${hostname}:22/`,
    `git+ssh://git@${hostname}/`,
  ];
}

/** The lines of a git config that rewrite every spelling of these places. */
export function rewriteLines(places: string[]): string[] {
  const rules = new Map<string, string[]>();
  for (const place of places) {
    for (const prefix of pathPrefixes(new URL(place).pathname.slice(1))) {
      const spellings = spellingsOf(place).map((start) => start + prefix);
      rules.set(`${rewrittenOrigin(place)}/${prefix}`, spellings);
    }
  }
  return [...rules].flatMap(([base, spellings]) => [
    `[url ${JSON.stringify(base)}]`,
    ...spellings.map((spelling) => `\tinsteadOf = ${JSON.stringify(spelling)}`),
  ]);
}

/**
 * Prefixes, one of which begins `path` in any letter case. Listing every mix of cases would double
 * the rules with each letter, so a prefix ends at the first letter whose case differs from `path`.
 */
export function pathPrefixes(path: string): string[] {
  if (path === "") return [...FIRST_CHARACTERS].flatMap(bothCases);
  const listed = (path.includes("/") ? path : `${path}/`).slice(0, MAX_PREFIX_LENGTH);
  const ended: string[] = [];
  let growing = [""];
  for (const [index, character] of [...listed].entries()) {
    growing = growing.flatMap((prefix) => bothCases(character).map((next) => prefix + next));
    if (index + 1 < MIN_PREFIX_LENGTH) continue;
    ended.push(...growing.filter((prefix) => !listed.startsWith(prefix)));
    growing = [listed.slice(0, index + 1)];
  }
  return [...ended, ...growing];
}

function bothCases(character: string): string[] {
  return [...new Set([character.toLowerCase(), character.toUpperCase()])];
}
