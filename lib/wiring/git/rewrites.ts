// Cursor's `insteadOf` rules put its own token in every address of a host, and git then asks no
// helper. The rule with the longest matching prefix wins, so ours are longer. They put a user name
// of ours in the address, which selects our helper whatever the letter case of the path.
//
// git matches only by prefix and in one letter case. So the rules that catch every way to write
// acme/lib also catch acme/library. Where that address would have used HTTPS anyway, the helper
// answers as git would have without us; see fallback.ts. Any other, such as one that an SSH key
// serves, gets only rules that end where a name ends.

export const REWRITE_USER = "cursor-id";

/** Every mix of cases is listed up to here, so that few other owners' addresses are caught. */
const MIXED_PATH_LENGTH = 4;
/** git compares each `[url]` section with all before it, so a long list gets shorter prefixes. */
const MAX_SECTIONS = 600;
const PREFIX_LENGTHS = [64, 32, 16, 8, 4, 2];
/** Shared among the hosts. It takes 512 to write github.com in every mix of cases. */
const MAX_HOST_SPELLINGS = 2048;
const FIRST_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-.~";

/** Whether addresses that begin with `start`, near this place, reach its server without SSH. */
export type UsesHttp = (place: string, start: string) => boolean;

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

export function pathOf(place: string): string {
  return new URL(place).pathname.slice(1);
}

/** The lines of a git config that rewrite the spellings of these places. */
export function rewriteLines(places: string[], usesHttp: UsesHttp): string[] {
  const rules = new Map<string, Set<string>>();
  const add = (base: string, spelling: string) =>
    rules.set(base, (rules.get(base) ?? new Set<string>()).add(spelling));

  const length = PREFIX_LENGTHS.find((length) => sectionCount(places, length) <= MAX_SECTIONS) ?? 1;
  for (const place of places) {
    const [origin, path] = [rewrittenOrigin(place), pathOf(place)];
    for (const start of spellingsOf(place)) {
      if (path === "" || usesHttp(place, start)) {
        // Where the prefixes are short, the whole path still wins over a rule for its owner.
        const prefixes = [...pathPrefixes(path, length), ...path.includes("/") ? [path] : []];
        for (const prefix of prefixes) add(`${origin}/${prefix}`, start + prefix);
        continue;
      }
      for (const end of path.includes("/") ? ["/", ".git"] : ["/"]) {
        for (const typed of usualCases(path)) add(`${origin}/${path}${end}`, start + typed + end);
      }
      // The rule for acme/acme.git must not take the owner's site, acme/acme.github.io.
      if (/^(.+)\/\1$/i.test(path)) add(`${start}${path}.github`, `${start}${path}.github`);
    }
  }

  const origins = new Set(places.filter(pathOf).map((place) => new URL(place).origin));
  for (const origin of origins) {
    const { protocol, host } = new URL(origin);
    for (const spelling of otherCases(host, MAX_HOST_SPELLINGS / origins.size)) {
      add(`${rewrittenOrigin(origin)}/`, `${protocol}//${spelling}/`);
    }
  }
  return [...rules].flatMap(([base, spellings]) => [
    `[url ${JSON.stringify(base)}]`,
    ...[...spellings].map((spelling) => `\tinsteadOf = ${JSON.stringify(spelling)}`),
  ]);
}

function sectionCount(places: string[], length: number): number {
  const sections = places.flatMap((place) => {
    const origin = rewrittenOrigin(place);
    return pathPrefixes(pathOf(place), length).map((prefix) => `${origin}/${prefix}`);
  });
  return new Set(sections).size;
}

/**
 * Prefixes, one of which begins `path` in any letter case. Listing every mix of cases would double
 * the rules with each letter, so a prefix ends at the first letter whose case differs from `path`.
 */
export function pathPrefixes(path: string, maxLength: number): string[] {
  if (path === "") return [...FIRST_CHARACTERS].flatMap(bothCases);
  const listed = (path.includes("/") ? path : `${path}/`).slice(0, maxLength);
  const ended: string[] = [];
  let growing = [""];
  for (const [index, character] of [...listed].entries()) {
    growing = growing.flatMap((prefix) => bothCases(character).map((next) => prefix + next));
    if (index + 1 < MIXED_PATH_LENGTH) continue;
    ended.push(...growing.filter((prefix) => !listed.startsWith(prefix)));
    growing = [listed.slice(0, index + 1)];
  }
  return [...ended, ...growing];
}

/** Its owner and the rest, each as listed, in lower case, with a first capital and in capitals. */
function usualCases(path: string): string[] {
  const [owners = [], rests = [""]] = path.split(/(?<=^[^/]*\/)/).map((part) => {
    const lower = part.toLowerCase();
    return [part, lower, lower.replace(/^./, (first) => first.toUpperCase()), part.toUpperCase()];
  });
  return owners.flatMap((owner) => rests.map((rest) => owner + rest));
}

/** A lower-case host in capitals, and in up to `limit` mixes of cases, from its start. */
function otherCases(host: string, limit: number): string[] {
  let mixes = [""];
  for (const character of host) {
    const choices = 2 * mixes.length <= limit ? bothCases(character) : [character];
    mixes = mixes.flatMap((start) => choices.map((next) => start + next));
  }
  return [...mixes, host.toUpperCase()].filter((spelling) => spelling !== host);
}

function bothCases(character: string): string[] {
  return [...new Set([character.toLowerCase(), character.toUpperCase()])];
}
