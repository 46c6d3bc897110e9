import { standardInput } from "../../../system/blocking.ts";
import { CursorIdError, usageError } from "../../../system/errors.ts";
import { isFolder, reading } from "../../../system/read.ts";
import { type Failure, isUndecided, type Verdict } from "../../../verify/verdict.ts";
import { type Verifier, verifyToken } from "../../../verify/verifier.ts";
import { command, type Outcome } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";
import { inputPath, readToken } from "../../args/token_input.ts";
import type { Terminal } from "../../output/terminal.ts";
import { BRIEFS } from "../briefs.ts";
import { verifierFlags, verifierOf } from "./flags.ts";

/** A batch may run for as long as a server, but begins with whatever keys the cache has. */
const BATCH_PATIENCE_MS = 4000;

export default command({
  brief: BRIEFS.verify,
  details: "Prints the claims and exits 0, or says why not and exits 1. Needs --aud and an owner " +
    "(--team, --sub, or a --claim on an id), because any Cursor customer can mint a token for " +
    "any audience. Reads standard input by default.",
  flags: {
    ...verifierFlags,
    json: toggle("Print a verdict as JSON, also on rejection"),
    batch: toggle("Read a token a line, and print a JSON verdict a line"),
  },
  operands: { usage: "[TOKEN|FILE]", max: 1 },
  examples: [
    "cursor-id issue --aud api | cursor-id verify --aud api --team 123",
    "cursor-id issue --aud api | cursor-id verify --aud api --sub user:42 --json",
  ],
  // In `verify --aud a "$TOKEN"`, a caller who sends "--help" must not be accepted.
  helpRefusal: "nothing was verified, because --help was given",
  async run({ env, terminal }, flags, [operand]) {
    const verifier = await verifierOf(flags, {
      env,
      progress: terminal.progress(flags.verbose),
      patienceMs: flags.batch ? BATCH_PATIENCE_MS : undefined,
    });
    if (flags.batch) return await verifyBatch(operand, { verifier, terminal });

    const verdict = await verifyToken(verifier, readToken(operand, terminal));
    if (flags.json) terminal.json(verdict);
    else if (verdict.ok) terminal.json(verdict.claims);
    const undecided = undecidedIn(verdict);
    if (undecided) throw undecided;
    if (verdict.ok) return;
    if (!flags.json) explain(verdict.failures, terminal);
    return "no";
  },
});

function explain(failures: Failure[], terminal: Terminal): void {
  for (const { code, message, rule } of failures) {
    terminal.diagnose("error", `${rule ? `rule ${rule}: ` : ""}${code}: ${message}`);
  }
  const hints = new Set(failures.flatMap(({ hint }) => hint ?? []));
  for (const hint of hints) terminal.diagnose("hint", hint);
}

/** Exit 1 blames the token, so a failure of our own must end the command in another way. */
function undecidedIn(verdict: Verdict): CursorIdError | undefined {
  const failure = verdict.ok ? undefined : verdict.failures.find(isUndecided);
  return failure &&
    new CursorIdError("unreachable", `${failure.code}: ${failure.message}`, failure);
}

async function verifyBatch(
  operand: string | undefined,
  { verifier, terminal }: { verifier: Verifier; terminal: Terminal },
): Promise<Outcome> {
  const path = inputPath(operand);
  if (!path || isFolder(path)) {
    throw usageError("--batch reads standard input, or a file that exists");
  }
  const input = path === "/dev/stdin" ? standardInput : reading(path, () => Deno.openSync(path));
  const { verifyLines } = await import("../../../verify/batch.ts");
  let [lines, accepted] = [0, 0];
  let undecided: CursorIdError | undefined;
  await verifyLines(input, {
    verifier,
    emit(verdicts) {
      terminal.lines(verdicts.map((verdict) => JSON.stringify(verdict)));
      lines += verdicts.length;
      accepted += verdicts.filter(({ ok }) => ok).length;
      undecided ??= verdicts.map(undecidedIn).find(Boolean);
    },
  });
  if (undecided) throw undecided;
  // Exit 0 would mean "accepted", say after the command that makes the tokens has failed.
  if (lines === 0) throw new CursorIdError("failed", "the input holds no token");
  return accepted === lines ? undefined : "no";
}
