import { Lexer, Parser } from "yaml";
import { usageError } from "./errors.ts";
import { MAX_NESTING, nestedTooDeeply } from "./json.ts";
import { tooLarge } from "./read.ts";

/** Refuses YAML before it is parsed, which takes up to a kilobyte for each word, space and mark. */
export function checkYamlLimits(
  text: string,
  { maxLength, maxTokens }: { maxLength: number; maxTokens: number },
): void {
  if (text.length > maxLength) throw tooLarge(maxLength);
  const parser = new Parser();
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_NESTING) throw nestedTooDeeply(MAX_NESTING);
    if (++tokens > maxTokens) throw usageError(`has more than ${maxTokens} YAML tokens`);
  }
}
