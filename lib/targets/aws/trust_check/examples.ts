import { SUBJECT_KINDS } from "../../trust/subjects.ts";
import { AWS_AUDIENCE } from "../settings.ts";
import { SHARED_ROLE } from "./condition.ts";
import { conditionsOn, type Entrance } from "./entrance.ts";
import type { Caller } from "./evaluate.ts";
import { exampleOf, fits, isLiteral, withoutRuns } from "./pattern.ts";
import type { Statement } from "./policy.ts";

const KINDS = [...SUBJECT_KINDS.values()];
const IDS = ["1", "987654321"];
const MOST_PATTERNS = 8;
/** IAM takes no longer subject or audience from a token. */
const LONGEST = 255;

/** Whether Cursor is known to issue subjects of this caller's kind. */
export function isOfKnownKind({ provider, sub }: Caller): boolean {
  return provider === SHARED_ROLE || KINDS.some((kind) => sub.startsWith(`${kind}:`));
}

/**
 * A few strangers who are likely to get in. One who does shows that a statement is open. That none
 * does shows nothing, so no statement is called safe for it.
 */
export function exampleStrangers(
  { allow, principal, provider }: Entrance,
  denials: Statement[],
): Caller[] {
  const patternsOn = (source: "aud" | "sub") =>
    conditionsOn(source, [allow, ...denials], provider)
      .flatMap(({ patterns }) => patterns.filter((pattern) => pattern !== undefined));
  const onSubject = patternsOn("sub");
  const fitting = onSubject.filter((pattern) => !isLiteral(pattern)).slice(0, MOST_PATTERNS)
    .flatMap((pattern) => IDS.map((id) => exampleOf(pattern, id)));
  const guesses = provider === SHARED_ROLE ? ["", ...fitting, "another-customer"] : [
    ...fitting,
    // A wildcard may stand for the kind, or for the kind and the start of the id.
    ...fitting.map((text) => `user:${text.slice(text.indexOf(":") + 1)}`),
    ...IDS.flatMap((id) => KINDS.map((kind) => `${kind}:${id}`)),
  ];
  // Whoever wrote `user:42*` is probably user 42, who would be a poor example of a stranger.
  const named = onSubject.map(withoutRuns).filter((text) => text.length > 0 && isLiteral(text));
  const subjects = usable(guesses).filter((sub) => {
    const characters = [...sub];
    return !named.some((pattern) => fits(pattern, characters));
  });
  const listed = patternsOn("aud").slice(0, MOST_PATTERNS).map((it) => exampleOf(it, "a"));
  return usable([...listed, AWS_AUDIENCE, "other"])
    .flatMap((aud) => subjects.map((sub) => ({ principal, provider, sub, aud })));
}

function usable(texts: string[]): string[] {
  return [...new Set(texts)].filter((text) => text.length <= LONGEST);
}
