import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseChallenge } from "../../lib/mcp/challenge.ts";
import { Cookies } from "../../lib/mcp/relay/cookies.ts";
import { readLines } from "../../lib/mcp/relay/lines.ts";
import { messageOf, parseMessages } from "../../lib/mcp/relay/message.ts";
import { MirroredHeaders } from "../../lib/mcp/relay/mirrored_headers.ts";
import { readRoute } from "../../lib/mcp/routing/route.ts";
import { parametersOf } from "../../lib/mcp/sign_in/authorization.ts";
import { providerIn, serverMetadataIn } from "../../lib/mcp/sign_in/metadata.ts";
import { FIXED_REDIRECT_URI } from "../../lib/mcp/sign_in/client.ts";
import { providerUrl } from "../../lib/mcp/sign_in/provider.ts";
import { grantIn } from "../../lib/mcp/sign_in/token_request.ts";
import { storeDir } from "../../lib/mcp/sign_in/store.ts";
import { CursorIdError } from "../../lib/system/errors.ts";
import { property } from "../support/property.ts";
import { MODERN } from "../support/relay.ts";

const anyText = fc.string({ unit: "grapheme" });
const loosely = (...keys) =>
  fc.record(Object.fromEntries(keys.map((key) => [key, fc.jsonValue()])), { requiredKeys: [] });
const isExpected = (error) => assert.ok(error instanceof CursorIdError, error);

property("lines are the same however the input is cut", [
  fc.array(fc.stringMatching(/^[a-z ]{1,30}$/)),
  fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }),
], async (lines, sizes) => {
  let rest = new TextEncoder().encode(lines.join("\n"));
  function read(buffer) {
    const piece = rest.subarray(0, sizes[rest.length % sizes.length]);
    buffer.set(piece);
    rest = rest.subarray(piece.length);
    return Promise.resolve(piece.length || null);
  }
  const found = [];
  for await (const line of readLines({ read }, 20)) {
    found.push(line instanceof Uint8Array ? new TextDecoder().decode(line) : "oversized");
  }
  assert.deepEqual(found, lines.map((line) => line.length > 20 ? "oversized" : line));
});

property("a message is one line with the same meaning, or is refused", [
  fc.oneof(fc.jsonValue(), loosely("id", "method", "params", "result", "error")),
], (value) => {
  const text = JSON.stringify(value, null, 1);
  let messages;
  try {
    messages = parseMessages(text);
  } catch (error) {
    return isExpected(error);
  }
  assert.deepEqual(messages.map((each) => JSON.parse(each.text)), [JSON.parse(text)].flat());
  for (const each of messages) assert.doesNotMatch(each.text, /[\r\n]/);
});

property("a challenge's quoted values never pass for other parameters", [
  fc.stringMatching(/^([ -~]|, scope="x"|scope=y )*$/),
  fc.stringMatching(/^[ -~]*$/),
], (description, scope) => {
  const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const header = `Bearer error_description=${quoted(description)},Scope=${quoted(scope)}, a=b/c`;
  assert.deepEqual(parseChallenge(header), { error_description: description, scope, a: "b/c" });
});

property("any name or argument makes a valid header that decodes to itself", [
  fc.oneof(anyText, fc.constantFrom(" a", "=?base64?YQ==?=", "a\r\nb: c")),
  loosely("properties", "x-mcp-header"),
], (value, junk) => {
  const mirrored = new MirroredHeaders();
  const inner = { properties: { b: { "x-mcp-header": "B" } } };
  mirrored.learn({
    tools: [junk, { name: value, inputSchema: { properties: { a: inner, junk } } }],
  });
  const params = { name: value, arguments: { a: { b: value } }, _meta: MODERN };
  const headers = new Headers(mirrored.of(messageOf({ id: 1, method: "tools/call", params })));
  for (const sent of [headers.get("mcp-name"), headers.get("mcp-param-b")]) {
    const encoded = /^=\?base64\?(.*)\?=$/.exec(sent)?.[1];
    assert.equal(encoded === undefined ? sent : Buffer.from(encoded, "base64").toString(), value);
  }
});

property("a token reply gives tokens that can be stored and sent, or is refused", [
  loosely("access_token", "refresh_token", "expires_in", "scope", "error"),
], (reply) => {
  const { tokens } = grantIn(reply, 0) ?? {};
  if (!tokens) return;
  assert.equal(new Headers({ a: `(${tokens.access})` }).get("a"), `(${reply.access_token})`);
  assert.ok(!Number.isNaN(new Date(tokens.expiresAt ?? 0).getTime()));
});

property("any arguments in an entry are read without a crash", [
  fc.array(fc.oneof(
    fc.jsonValue(),
    fc.constantFrom("--url-env", "--header-env", "--account=", "constructor", "a=__proto__"),
  )),
  fc.jsonValue(),
], (args, env) => {
  const route = readRoute({ command: "cursor-id", args: ["mcp", "connect", ...args], env });
  for (const text of [route.url, ...Object.values(route.headers)]) {
    assert.equal(typeof text, "string");
  }
});

Deno.test("a remote server cannot send a sign-in to this machine", () => {
  for (const address of ["http://127.0.0.1:2/token", "https://localhost/token"]) {
    assert.throws(() => providerUrl(new URL("https://mcp.invalid"), address), /on this machine/);
  }
});

Deno.test("the defaults are the XDG state folder and Cursor's redirect address", () => {
  const env = { HOME: "/home/ada", XDG_STATE_HOME: "relative" };
  assert.equal(storeDir((name) => env[name]), "/home/ada/.local/state/cursor-id/mcp");
  assert.equal(FIXED_REDIRECT_URI, "http://localhost:8787/callback");
});

property("any metadata is read, passed over or refused, and gives only HTTPS endpoints", [
  loosely(
    "resource",
    "authorization_servers",
    "issuer",
    "scopes_supported",
    "registration_endpoint",
  ),
  fc.oneof(fc.jsonValue(), fc.constantFrom("/token", "//[::1]/token", "http://a.invalid/token")),
], (fields, token_endpoint) => {
  const server = new URL("https://a.invalid/mcp");
  const json = { ...fields, token_endpoint, authorization_endpoint: "/authorize" };
  for (const read of [serverMetadataIn, providerIn]) {
    let found;
    try {
      found = read({ url: server, json }, { server, choices: {} });
    } catch (error) {
      isExpected(error);
    }
    if (found?.token_endpoint) assert.match(found.token_endpoint, /^https:\/\/(?!\[::1\])/);
  }
});

property("any cookies make a valid header of bounded size", [
  fc.array(fc.stringMatching(/^[ -~]{1,6}=[ -~]{0,20}$/), { maxLength: 80, size: "max" }),
], (lines) => {
  const cookies = new Cookies();
  cookies.keep(new Headers(lines.map((line) => ["set-cookie", line])));
  assert.ok(new Headers({ cookie: cookies.header() }).get("cookie").split(";").length <= 50);
});

Deno.test("Google is asked for a refresh token without being told", () => {
  const found = { scopes: ["a"], provider: { issuer: "https://accounts.google.com", scopes: [] } };
  const { access_type, prompt } = parametersOf({ found, choices: {}, workarounds: [] });
  assert.deepEqual([access_type, prompt], ["offline", "consent"]);
});
