import assert from "node:assert/strict";
import {
  allow,
  CURSORS_EXAMPLE,
  deny,
  FOR_LAMBDA,
  ONE_TEAM,
  onSubject,
  policy,
  role,
} from "../support/iam_policies.ts";
import { emptyProgram, mb, ms, peakMb, row, shell, speed, timeAll } from "./measure.ts";

/** The search that people write instead. It misses a Deny, a negation and a missing condition. */
const JQ_SEARCH = `.Roles[] | select(any(.AssumeRolePolicyDocument.Statement[];
  .Effect == "Allow" and (.Principal.Federated | tostring | contains("api.cursor.com"))
  and (.Condition.StringLike["api.cursor.com:sub"] | tostring | contains("*")))) | .RoleName`;

/** Most of an account's roles have nothing to do with Cursor. One in a hundred here is open. */
function statementsOf(index) {
  if (index % 100 === 0) return [CURSORS_EXAMPLE];
  if (index % 100 === 1) return [allow(), deny(onSubject("StringNotEquals", `user:${index}`))];
  return index % 10 === 2 ? [ONE_TEAM] : [FOR_LAMBDA];
}

async function trust(box) {
  const empty = emptyProgram(box);
  for (const count of [100, 10_000]) {
    const Roles = Array.from({ length: count }, (_, i) => role(`role-${i}`, ...statementsOf(i)));
    box.write("roles.json", JSON.stringify({ Roles }, null, 4));
    const ours = shell("cursor-id trust check roles.json > ours || [ $? = 1 ]");
    const peer = shell(`jq -r '${JQ_SEARCH}' roles.json > peer`);
    const [oursMs, peerMs, emptyMs] = await timeAll(box, [ours, peer, empty.command], {
      rounds: 15,
    });
    assert.equal(box.read("ours").match(/: open to strangers/g).length, count / 100);
    assert.equal(box.read("peer").match(/role-/g).length, count / 100);
    const work = `\`trust check\`, ${count.toLocaleString("en")} roles`;
    row(
      work,
      ms(oursMs),
      "a `jq` search",
      ms(peerMs),
      speed(oursMs, peerMs),
      mb(await peakMb(box, ours)),
    );
    row(work, ms(oursMs), empty.name, ms(emptyMs), speed(oursMs, emptyMs), "");
  }
}

/** Inputs that are made to be slow, each beside an empty program. */
async function trustLimits(box) {
  const empty = emptyProgram(box);
  const many = (length, make) => Array.from({ length }, (_, index) => make(index));
  const like = (values) => onSubject("StringLike", values);
  const inputs = {
    "30 MB of brackets": "[".repeat(15e6) + "]".repeat(15e6),
    "5,000 principals and 200 denials": policy(
      allow(undefined, { Principal: { Federated: many(5000, (i) => `*${i}`) } }),
      ...many(200, (i) => deny(like(`user:*${i}*`))),
    ),
    "8,000 ids and patterns": policy(allow({
      ...like([...many(4000, (i) => `user:${i}`), "team_id:*"]),
      ...onSubject("StringNotLike", many(4000, (i) => `*x${i}*`)),
    })),
  };
  for (const [name, input] of Object.entries(inputs)) {
    box.write("input", typeof input === "string" ? input : JSON.stringify(input));
    const ours = shell("cursor-id trust check input > ours 2>&1 || [ $? -le 2 ]");
    const [oursMs, emptyMs] = await timeAll(box, [ours, empty.command], { rounds: 5 });
    assert.match(box.read("ours"), /nested|Checked 1 role/);
    const peak = mb(await peakMb(box, ours));
    row(
      `\`trust check\`, ${name}`,
      ms(oursMs),
      empty.name,
      ms(emptyMs),
      speed(oursMs, emptyMs),
      peak,
    );
  }
}

export const SUITES = { trust, "trust-limits": trustLimits };
