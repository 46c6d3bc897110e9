/** A regular expression, in Go's syntax, for the texts that fit any of these patterns. */
export function regexOf(patterns: string[]): string {
  const alternatives = patterns.map((pattern) =>
    pattern.replace(/[\\^$.|?+()[\]{}]/g, "\\$&").replaceAll("*", ".*")
  );
  return `^(?:${alternatives.join("|")})$`;
}
