import { formatTime } from "../../../system/clock.ts";
import { formatDuration, SECOND } from "../../../system/duration.ts";
import { attempt, CursorIdError, usageError } from "../../../system/errors.ts";
import type { JsonObject } from "../../../system/json.ts";
import { decodeJwt } from "../../../system/jwt.ts";
import { command } from "../../args/command.ts";
import { jsonFlag, text } from "../../args/flags.ts";
import { readToken } from "../../args/token_input.ts";
import { twoColumns } from "../../output/wrap.ts";
import { BRIEFS } from "../briefs.ts";

/** What to call a time that is still ahead, and one that has passed. */
const TIME_WORDS = new Map([
  ["exp", ["expires", "expired"]],
  ["iat", ["issued", "issued"]],
  ["nbf", ["valid", "valid since"]],
  ["turn_start", ["starts", "started"]],
]);

export default command({
  brief: BRIEFS.inspect,
  flags: { claim: text("NAME", "Print only this claim's value"), json: jsonFlag },
  operands: { usage: "[TOKEN|FILE]", max: 1 },
  examples: [
    "cursor-id issue --aud demo | cursor-id inspect",
    "cursor-id issue --aud demo | cursor-id inspect --claim team_id",
  ],
  run({ terminal }, flags, [operand]) {
    const decoded = decodeJwt(readToken(operand, terminal));
    if (!decoded) {
      throw usageError("the input is not a JWT", "a token is three base64url parts joined by dots");
    }
    const { header, claims } = decoded;
    if (flags.claim) {
      if (!Object.hasOwn(claims, flags.claim)) {
        const hint = `it has: ${Object.keys(claims).join(", ")}`;
        throw new CursorIdError("failed", `the token has no claim ${flags.claim}`, { hint });
      }
      const value = claims[flags.claim];
      return flags.json ? terminal.json(value) : terminal.lines([value].flat().map(show));
    }
    if (flags.json) return terminal.json({ verified: false, header, claims });
    terminal.lines([
      ...section("Header", header),
      ...section("Claims", claims),
      "Nothing was verified. To check it, use cursor-id verify.",
    ]);
  },
});

function section(title: string, fields: JsonObject): string[] {
  const rows = Object.entries(fields)
    .map(([name, value]): [string, string] => [`  ${name}`, showTime(name, value) ?? show(value)]);
  return [title, ...twoColumns(rows, Infinity), ""];
}

function show(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function showTime(name: string, seconds: unknown): string | undefined {
  const [ahead, past] = TIME_WORDS.get(name) ?? [];
  if (!ahead || typeof seconds !== "number") return undefined;
  const leftMs = (seconds - Math.floor(Date.now() / SECOND)) * SECOND;
  const span = leftMs === 0 ? "0s" : formatDuration(Math.abs(leftMs));
  const date = attempt(() => formatTime(seconds * SECOND));
  return date && `${date} (${leftMs > 0 ? `${ahead} in ${span}` : `${past} ${span} ago`})`;
}
