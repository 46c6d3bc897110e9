import assert from "node:assert/strict";
import * as fc from "fast-check";
import { extractToken } from "../../lib/verify/pasted_token.ts";
import { matches } from "../../lib/verify/pattern.ts";
import { normalizeRepository } from "../../lib/verify/repository.ts";
import { settlesOwner } from "../../lib/verify/rule.ts";
import { property } from "../support/property.ts";

const textOf = (units, options) => fc.string({ unit: fc.constantFrom(...units), ...options });
const part = textOf("abXY09-_", { minLength: 1, maxLength: 40 });
const token = fc.tuple(part, part, part).map((parts) => `eyJ${parts.join(".")}`);

const paste = fc.record({
  prefix: fc.constantFrom(
    "",
    "Bearer ",
    "bEARER\t",
    "Authorization: Bearer ",
    "authorization:bearer  ",
  ),
  quote: fc.constantFrom("", '"', "'"),
  isQuotedWhole: fc.boolean(),
  lineBreak: fc.constantFrom("", "\n", "\r\n", "\n   ", "\\\n"),
  around: fc.constantFrom("", " ", "\r\n", "\uFEFF"),
});

property("a pasted token is the token", [token, paste], (token, paste) => {
  const { prefix, quote, isQuotedWhole, lineBreak, around } = paste;
  const body = token.replace(/.{11}/g, `$&${lineBreak}`);
  const text = isQuotedWhole ? quote + prefix + body + quote : prefix + quote + body + quote;
  assert.equal(extractToken(around + text + around), token);
});

property("the socket's reply gives its token", [token, fc.nat(4)], (token, indent) => {
  assert.equal(extractToken(JSON.stringify({ token, expires_at: 1 }, null, indent)), token);
});

property("* is the only wildcard", [textOf("ab.?*\n"), textOf("ab.?\n")], (pattern, text) => {
  const oracle = new RegExp(`^${pattern.replace(/[.?]/g, "\\$&").replaceAll("*", ".*")}$`, "s");
  assert.equal(matches(pattern, text), oracle.test(text));
}, 3000);

const digits = textOf("0123456789", { minLength: 1, maxLength: 3 });

property("an owner pattern never admits every user", [
  textOf(["user", "u", ":", "*", "1", "r"]),
  digits,
], (sub, id) => {
  const admitsAll = ["1", "2", id].every((id) => matches(sub, `user:${id}`));
  assert.ok(!(admitsAll && settlesOwner({ sub: [sub] })));
}, 3000);

const name = textOf("abZ1-_", { minLength: 1, maxLength: 6 }).filter((it) => it !== "-");
const remote = fc.constantFrom(
  "HOST/PATH",
  "https://HOST/PATH",
  "HTTPS://user:pw@HOST:8443/PATH",
  "ssh://git@HOST:22/PATH",
  "git+ssh://git@HOST/PATH",
  "git@HOST:PATH",
  "git@HOST:/PATH",
);
const ending = fc.constantFrom("", "/", ".git", ".git/", ".GIT", "?tab=readme", "#main", " \r");

property("every way to write a repository gives Cursor's form", [
  remote,
  fc.array(name, { minLength: 2, maxLength: 4 }),
  ending,
], (form, names, ending) => {
  const typed = form.replace("HOST", "Git.Example.com").replace("PATH", names.join("/")) + ending;
  assert.equal(normalizeRepository(typed), `git.example.com/${names.join("/")}`);
});

Deno.test("a repository needs a host and a path", () => {
  for (
    const typed of [
      "shop",
      "acme/shop",
      "https://github.com/",
      "github.com:443",
      "a.io/b c",
      "a.io/b,a.io/c",
      "https://u:p/w@a.io/b",
      "a.io/b/c/tree/main",
    ]
  ) {
    assert.throws(() => normalizeRepository(typed), /not (a|one) repository/, typed);
  }
});
