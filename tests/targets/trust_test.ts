import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CursorIdError } from "../../lib/system/errors.ts";
import aws from "../../lib/targets/aws/trust.ts";
import { fits, parsePattern } from "../../lib/targets/aws/trust_check/pattern.ts";
import { statementsOf } from "../../lib/targets/aws/trust_check/policy.ts";
import { parseRoles } from "../../lib/targets/aws/trust_check/roles.ts";
import { findStrangers } from "../../lib/targets/aws/trust_check/strangers.ts";
import { judgeToken } from "../../lib/targets/aws/trust_check/token.ts";
import vault from "../../lib/targets/vault/trust.ts";
import { matches } from "../../lib/verify/pattern.ts";
import { allow, CURSORS_EXAMPLE, deny, onSubject, policy, role } from "../support/iam_policies.ts";
import { property } from "../support/property.ts";
import {
  accepts,
  agents,
  ISSUER,
  layers,
  requestOf,
  unlessRefused,
} from "../support/trust_policies.ts";

const roleOf = (document) => ({ statements: statementsOf(JSON.parse(JSON.stringify(document))) });
const spelled = (characters, maxLength) =>
  fc.string({ unit: fc.constantFrom(...characters), minLength: 1, maxLength });
const listOf = (item) => fc.array(item, { minLength: 1, maxLength: 3 });

/** A seeded property whose check says if a case was of interest. It fails if too few were. */
function counted(name, arbitraries, check, { runs, least }) {
  Deno.test(name, async () => {
    let reached = 0;
    const counting = fc.asyncProperty(
      ...arbitraries,
      (...values) => void (check(...values) && reached++),
    );
    await fc.assert(counting, { seed: 16, numRuns: runs });
    assert.ok(reached >= least, `only ${reached} cases were of interest`);
  });
}

const id = spelled([..."12aZ-?$*{}'\"\\é "], 5);
const subject = fc.tuple(fc.constantFrom("user", "team_id", "other", "*"), id).map((it) =>
  it.join(":")
);
const awsRule = fc.oneof(
  fc.record({ sub: listOf(subject) }),
  fc.record({ team: listOf(spelled("123", 3)) }),
  fc.record({ claims: fc.record({ owner_user_id: listOf(id) }) }),
  fc.record({ claims: fc.record({ environment_id: listOf(id) }) }),
);

counted(
  "every policy that trust aws prints for an owner passes trust check",
  [
    fc.oneof(fc.constant({}), awsRule),
    fc.oneof(fc.constant({}), awsRule, fc.record({ rules: listOf(awsRule) })),
    listOf(spelled("a$*?{}", 5)),
    fc.constantFrom("aws", "aws-cn"),
  ],
  (flags, file, aud, partition) => {
    const trust = unlessRefused(() =>
      aws.build(requestOf([{ ...flags, aud }, file]), { account: "123456789012", partition })
    );
    if (!trust) return false;
    const findings = findStrangers(roleOf(trust.document), ISSUER);
    assert.deepEqual(findings.map(({ verdict }) => verdict), ["safe"]);
    return true;
  },
  { runs: 2000, least: 300 },
);

// The oracle below shares no code with the product: regular expressions, and every short subject.
const SUBJECTS = [""];
for (const text of SUBJECTS) if (text.length < 5) SUBJECTS.push(...[..."12x"].map((c) => text + c));

const condition = fc.record({
  set: fc.constantFrom("", "ForAllValues:", "ForAnyValue:"),
  not: fc.constantFrom("", "Not"),
  comparison: fc.constantFrom("Like", "Like", "Equals"),
  ifExists: fc.constantFrom("", "IfExists"),
  values: listOf(spelled("12*?", 3).map((id) => `user:${id}`)),
});

function meets({ not, comparison, values }, sub) {
  const isListed = values.some((value) =>
    comparison === "Equals"
      ? value === sub
      : new RegExp(`^${value.replaceAll("?", ".").replaceAll("*", ".*")}$`).test(sub)
  );
  return isListed !== Boolean(not);
}

const stated = ({ set, not, comparison, ifExists, values }) =>
  onSubject(`${set}String${not}${comparison}${ifExists}`, values);

counted(
  "trust check never calls an open policy safe, and each example of its own gets in",
  [condition, fc.array(condition, { maxLength: 3 })],
  (allowed, denied) => {
    const checked = roleOf(policy(allow(stated(allowed)), ...denied.map((it) => deny(stated(it)))));
    const getsIn = (sub) => meets(allowed, sub) && !denied.some((it) => meets(it, sub));
    const named = [allowed, ...denied].flatMap(({ values }) =>
      values.map((it) => it.replaceAll("*", ""))
    );
    const subjects = ["team_id:1", ...SUBJECTS.slice(1).map((id) => `user:${id}`)];
    const [{ verdict, reason }] = findStrangers(checked, ISSUER);
    const isOpen = subjects.some((sub) => !named.includes(sub) && getsIn(sub));
    assert.notEqual(verdict, isOpen ? "safe" : "open");
    if (denied.length === 0) assert.equal(verdict, isOpen ? "open" : "safe");
    if (verdict === "open") assert.ok(getsIn(reason.split(" ").at(-1)), reason);
    for (const sub of subjects.slice(0, 14)) {
      const { verdict } = judgeToken(checked, { iss: ISSUER, aud: "a", sub });
      assert.equal(verdict, getsIn(sub) ? "admitted" : "refused");
    }
    return verdict === "safe" && denied.length > 0;
  },
  { runs: 600, least: 100 },
);

property(
  "a pattern fits what the same regular expression does",
  [spelled("ab*?", 7), fc.string({ unit: fc.constantFrom(..."ab"), maxLength: 8 })],
  (pattern, text) => {
    const expression = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`);
    assert.equal(
      fits(parsePattern(pattern, { hasWildcards: true }), [...text]),
      expression.test(text),
    );
  },
  5000,
);

function places(value, path = []) {
  const children = value && typeof value === "object" ? Object.entries(value) : [];
  return [path, ...children.flatMap(([key, child]) => places(child, [...path, key]))];
}

const SOUND = JSON.stringify({
  Roles: [role("r", CURSORS_EXAMPLE, deny(onSubject("Null", true)))],
});
const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  spelled([..."${}*?%:/.", "arn:", "api.cursor.com"], 6),
  fc.constantFrom(null, [], [[]], { toString: 1 }, JSON.parse('{"__proto__":{"__proto__":"x"}}')),
);

property(
  "any value in any place of a listing gives a verdict or a clear error",
  [fc.constantFrom(...places(JSON.parse(SOUND)).slice(1)), odd],
  (path, value) => {
    const listing = JSON.parse(SOUND);
    path.slice(0, -1).reduce((parent, key) => parent[key], listing)[path.at(-1)] = value;
    let roles;
    try {
      roles = parseRoles(JSON.stringify(listing)).roles;
    } catch (error) {
      assert.ok(error instanceof CursorIdError, error.stack);
      return assert.doesNotMatch(error.message, /cannot be read|twice/);
    }
    for (const checked of roles) {
      for (const { verdict } of findStrangers(checked, ISSUER)) {
        assert.match(verdict, /^(open|safe|unknown)$/);
      }
      assert.ok(judgeToken(checked, { iss: ISSUER, aud: "a", sub: "user:1" }).reasons.length > 0);
    }
  },
  3000,
);

property(
  "a repeated key is found beside any other JSON, and only then",
  [
    fc.jsonValue({ maxDepth: 3, stringUnit: fc.constantFrom(...'"\\: a{\n') }),
    fc.constantFrom(0, 1),
  ],
  (value, indent) => {
    // As a role's text, so that the parser for hand-written files cannot step in.
    const read = (more) => {
      const Id = JSON.stringify(value, null, indent);
      const text = `{"Id":${Id},${more}"Statement":${JSON.stringify(CURSORS_EXAMPLE)}}`;
      return parseRoles(JSON.stringify({ AssumeRolePolicyDocument: text }));
    };
    read("");
    assert.throws(() => read('"Id" :1,'), /twice/);
  },
  1000,
);

/** Vault's own test of a role, which tests/interop/vault_test.ts confirms on the server. */
function vaultAdmits({ bound_claims, bound_claims_type }, agent) {
  return Object.entries(bound_claims).every(([name, wanted]) => {
    const actual = name.split("/").filter(Boolean).reduce((parent, key) => parent?.[key], agent);
    return [wanted].flat().some((one) =>
      bound_claims_type === "glob"
        ? typeof actual === "string" && matches(one, actual)
        : one === actual
    );
  });
}

counted(
  "Vault's roles admit no agent that verify rejects, and without repositories all that it accepts",
  [layers, agents],
  (layers, agents) => {
    const request = unlessRefused(() => requestOf(layers));
    const trust = request && unlessRefused(() => vault.build(request, {}));
    if (!trust) return false;
    const roles = trust.fileName === "role.json" ? [trust.document] : Object.values(trust.document);
    for (const agent of agents) {
      const isAdmitted = roles.some((role) => vaultAdmits(role, agent));
      if (isAdmitted || !JSON.stringify(layers).includes('"repo"')) {
        assert.equal(isAdmitted, accepts(layers, agent), JSON.stringify(agent));
      }
    }
    return agents.some((agent) => accepts(layers, agent));
  },
  { runs: 1000, least: 100 },
);
