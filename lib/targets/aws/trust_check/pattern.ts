const ANY_RUN = Symbol("*");
const ANY_ONE = Symbol("?");

/** A wildcard, or the characters that may stand at one place. */
type Step = typeof ANY_RUN | typeof ANY_ONE | string;

/** One value of an IAM policy, as its operator compares it. */
export type Pattern = Step[];

export interface PatternSyntax {
  hasWildcards?: boolean;
  ignoresCase?: boolean;
  /** From policy version 2012-10-17, `${*}`, `${?}` and `${$}` are those characters. */
  hasVariables?: boolean;
}

/** Undefined if the value holds a policy variable, which only a real request can fill in. */
export function parsePattern(text: string, syntax: PatternSyntax = {}): Pattern | undefined {
  const pattern: Pattern = [];
  for (const piece of text.match(syntax.hasVariables ? /\$\{(?:[*?$]\})?|./gsu : /./gsu) ?? []) {
    if (piece === "${") return undefined;
    if (syntax.hasWildcards && piece === "*") {
      if (pattern.at(-1) !== ANY_RUN) pattern.push(ANY_RUN);
    } else if (syntax.hasWildcards && piece === "?") pattern.push(ANY_ONE);
    else if (piece.startsWith("${")) pattern.push(piece.charAt(2));
    else pattern.push(syntax.ignoresCase ? piece.toLowerCase() + piece.toUpperCase() : piece);
  }
  return pattern;
}

export function isLiteral(pattern: Pattern): boolean {
  return pattern.every((step) => typeof step === "string");
}

/** The pattern with each `*` standing for nothing. */
export function withoutRuns(pattern: Pattern): Pattern {
  return pattern.filter((step) => step !== ANY_RUN);
}

/** Takes the text as a list of its characters, since one text is held against many patterns. */
export function fits(pattern: Pattern, characters: string[]): boolean {
  let [at, read] = [0, 0];
  // Only the latest `*` ever needs to take more, since it can stand for all that an earlier could.
  let run: { after: number; read: number } | undefined;
  for (let character; (character = characters[read]) !== undefined;) {
    const step = pattern[at];
    if (step === ANY_RUN) run = { after: ++at, read };
    else if (step === ANY_ONE || step?.includes(character)) [at, read] = [at + 1, read + 1];
    else if (run) [at, read] = [run.after, ++run.read];
    else return false;
  }
  return at + (pattern[at] === ANY_RUN ? 1 : 0) === pattern.length;
}

/** A text that fits the pattern, with `filler` for each `*` and its first character for each `?`. */
export function exampleOf(pattern: Pattern, filler: string): string {
  return pattern.map((step) => step === ANY_RUN ? filler : [...step === ANY_ONE ? filler : step][0])
    .join("");
}
