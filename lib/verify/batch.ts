import { MAX_TOKEN_BYTES } from "../system/jwt.ts";
import { KIB } from "../system/text.ts";
import { extractToken } from "./pasted_token.ts";
import { checkSignature, TOO_LARGE } from "./signature.ts";
import type { Verdict } from "./verdict.ts";
import type { Verifier } from "./verifier.ts";

/** Signatures checked at once. More gains nothing, and short lines would make it unbounded. */
const GROUP_SIZE = 128;

interface Input {
  read(buffer: Uint8Array): Promise<number | null>;
}

/** One verdict for each line, in order, as soon as the lines that have arrived are done. */
export async function* verifyLines(input: Input, verifier: Verifier): AsyncGenerator<Verdict[]> {
  for await (const lines of readLines(input)) {
    for (let start = 0; start < lines.length; start += GROUP_SIZE) {
      const checks = await Promise.allSettled(
        lines.slice(start, start + GROUP_SIZE).map((line) =>
          line.length > MAX_TOKEN_BYTES
            ? TOO_LARGE
            : checkSignature(extractToken(line), verifier.keys)
        ),
      );
      const verdicts: Verdict[] = [];
      for (const check of checks) {
        if (check.status === "rejected") {
          yield verdicts;
          throw check.reason;
        }
        // In order, so that under `once` the first use is the one accepted.
        verdicts.push(verifier.judge(check.value));
      }
      yield verdicts;
    }
  }
}

/** Of an overlong line, only enough is kept to show that it is one. */
async function* readLines(input: Input): AsyncGenerator<string[]> {
  const buffer = new Uint8Array(256 * KIB);
  const decoder = new TextDecoder();
  let unfinished = "";
  for (let count; (count = await input.read(buffer)) !== null;) {
    const text = decoder.decode(buffer.subarray(0, count), { stream: true });
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop()!.slice(0, MAX_TOKEN_BYTES + 1);
    yield lines;
  }
  if (unfinished) yield [unfinished];
}
