import assert from "node:assert/strict";
import * as fc from "fast-check";
import { statedError } from "../../lib/system/oauth_error.ts";
import { property } from "../support/property.ts";

property("a secret that a server quotes is hidden, even cut short or encoded", [
  fc.stringMatching(/^[A-Z]{6}[\w+/=]{6,30}$/),
  fc.constantFrom(String, encodeURIComponent, (secret) => `${secret.slice(0, 8)}...`),
  fc.constantFrom(
    (secret) => ({ form: { refresh_token: secret } }),
    (secret) => ({ json: { jwt: secret } }),
    (secret) => ({ headers: { Authorization: `Bearer ${secret}` } }),
    (secret) => ({
      headers: { authorization: `Basic ${btoa(`id:${encodeURIComponent(secret)}`)}` },
    }),
  ),
], (secret, quote, request) => {
  const body = { error: "invalid_grant", error_description: `bad '${quote(secret)}'\nmore` };
  assert.deepEqual(statedError(body, request(secret)), {
    code: "invalid_grant",
    reason: "bad '[token]'",
  });
});

Deno.test("a reason keeps its ids, and loses what may be another token", () => {
  const ids = "AADSTS700016: no app 3fa85f64-5717-4562-b3fc-2c963f66afa6";
  const { reason } = statedError({
    errors: [`${ids} for ghs_16C7e42F292c6912E7710c838347Ae178B4a`],
  });
  assert.equal(reason, `${ids} for [token]`);
});
