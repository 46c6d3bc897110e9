import { SECOND } from "../../../system/duration.ts";
import { hintOf, reasonOf, usageError } from "../../../system/errors.ts";
import type { JsonObject } from "../../../system/json.ts";
import { decodeJwt } from "../../../system/jwt.ts";
import { reading, readNamedFile } from "../../../system/read.ts";
import type { RoleList } from "../../../targets/aws/trust_check/input/policy_text.ts";
import { PLAN_HINT } from "../../../targets/aws/trust_check/input/terraform.ts";
import { MAX_ROLES_BYTES, parserFor, parseRoles } from "../../../targets/aws/trust_check/roles.ts";
import { findStrangers } from "../../../targets/aws/trust_check/strangers.ts";
import { judgeToken, trustsIssuer, webIdentityOf } from "../../../targets/aws/trust_check/token.ts";
import { defaultIssuer } from "../../../verify/policy.ts";
import { command } from "../../args/command.ts";
import { filled, jsonFlag, text } from "../../args/flags.ts";
import { inputPath, readToken } from "../../args/token_input.ts";
import type { Terminal } from "../../output/terminal.ts";
import { admissionsReport, strangersReport } from "./check_report.ts";

const STDIN = "/dev/stdin";

export default command({
  brief: "Find AWS roles that let in other Cursor customers",
  details: "Reads a trust policy, the output of aws iam get-role or list-roles, a plan or state " +
    "from terraform show -json, or a CloudFormation template, from FILE or standard input. " +
    "Exits 0 if no stranger gets in, 1 if one does or might, and 2 if it cannot read the " +
    "input. With --token it exits 0 if that token is admitted, and 1 if not.",
  flags: {
    token: text("FILE", "Say whether this token would be admitted, and why not"),
    issuer: text("URL", "Judge this issuer as well as Cursor's (default: CURSOR_ID_ISSUER)"),
    json: jsonFlag,
  },
  operands: { usage: "[FILE]", max: 1 },
  examples: [
    "cursor-id trust aws --account 123456789012 --team 123 > trust-policy.json",
    "cursor-id trust check trust-policy.json",
    "cursor-id issue --aud sts.amazonaws.com --sub-claim team_id > token.jwt",
    "cursor-id trust check trust-policy.json --token token.jwt",
  ],
  async run({ env, terminal }, flags, [operand = "-"]) {
    const path = filled(operand) === "-" ? STDIN : operand;
    if (path === STDIN && flags.token && inputPath(flags.token) === STDIN) {
      throw usageError("the policy and the token cannot both come from standard input");
    }
    const issuer = flags.issuer ?? defaultIssuer(env);
    if (!/^https?:\/\/\S+$/i.test(issuer.trim())) {
      throw usageError("the issuer is not a URL", "begin it with https://");
    }
    const { roles, gap } = await readRoles(path, terminal);
    const findings = roles.flatMap((role) => findStrangers(role, issuer));
    const isSafe = findings.every(({ verdict }) => verdict === "safe");
    if (!flags.token) {
      const ok = isSafe && !gap;
      const count = roles.length;
      if (flags.json) {
        terminal.json({ ok, roles: count, partial: Boolean(gap), statements: findings });
      } else terminal.write(strangersReport(findings, { roles: count, gap, terminal }));
      return ok ? undefined : "no";
    }

    const claims = readClaims(flags.token, terminal);
    const identity = webIdentityOf(claims);
    // Most of an account's roles are for something else. One role is the one that was meant.
    const admissions = roles.filter((role) => roles.length === 1 || trustsIssuer(role, identity))
      .map((role) => judgeToken(role, claims));
    const ok = admissions.some(({ verdict }) => verdict === "admitted");
    if (flags.json) terminal.json({ ok, token: identity, roles: admissions });
    else terminal.write(admissionsReport(admissions, { identity, terminal }));
    if (gap) terminal.diagnose("warning", `${gap.cause}, so not every role was checked`);
    if (!isSafe) terminal.diagnose("warning", "strangers may get in too; run this without --token");
    return ok ? undefined : "no";
  },
});

async function readRoles(path: string, terminal: Terminal): Promise<RoleList> {
  if (path === STDIN && Deno.stdin.isTerminal()) {
    terminal.diagnose("note", "paste the trust policy, then press Enter and Ctrl-D");
  }
  const name = path === STDIN ? "standard input" : path;
  let text: string;
  try {
    text = reading(name, () => readNamedFile(path, MAX_ROLES_BYTES));
  } catch (error) {
    // A saved plan is a zip file, so it fails here as bytes that are not text.
    const hint = hintOf(error);
    throw usageError(reasonOf(error), hint && `${hint}. If it is a saved plan, ${PLAN_HINT}`);
  }
  const parse = await parserFor(text);
  return reading(name, () => parseRoles(text, parse));
}

function readClaims(source: string, terminal: Terminal): JsonObject {
  const claims = decodeJwt(readToken(source, terminal))?.claims;
  if (!claims) {
    throw usageError("--token is not a JWT", "a token is three base64url parts joined by dots");
  }
  if (typeof claims.exp === "number" && claims.exp * SECOND <= Date.now()) {
    terminal.diagnose("note", "the token has expired; this is the verdict on a fresh one like it");
  }
  return claims;
}
