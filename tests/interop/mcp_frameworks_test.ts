// A sign-in's whole life at the providers that MCP servers are most often built on.
import assert from "node:assert/strict";
import { freePort, ROOT } from "../support/harness.ts";
import { answers, CLIENTS, interopTest, startServer } from "../support/programs.ts";
import { startRelay, status } from "../support/relay.ts";
import { scriptedProvider, signIn, storedSignIn } from "../support/scripted_provider.ts";
import { authorize } from "./clients/browser.js";

async function start(box, commandFor, env = {}) {
  const port = freePort();
  const url = `http://127.0.0.1:${port}/mcp`;
  await startServer(box, commandFor(port), { env, isReady: () => answers(url) });
  return url;
}

function startFastMcp(box, upstream = "") {
  const program = `${ROOT}/.tools/fastmcp/bin/python ${CLIENTS}/fastmcp_server.py`;
  return start(box, (port) => `${program} ${port} ${upstream}`, {
    FASTMCP_CHECK_FOR_UPDATES: "off",
  });
}

async function assertWholeLife(box, url) {
  assert.doesNotMatch((await signIn(box, url, { authorize })).stderr, /warning/);
  const relay = await startRelay(box, url).initialize();
  assert.equal(await relay.call("echo", { text: "first" }), "first");

  for (const text of ["renewed", "renewed again"]) {
    const { path, ...before } = storedSignIn(box);
    box.write(path, { ...before, tokens: { ...before.tokens, access: "expired" } });
    assert.equal(await relay.call("echo", { text }), text);
    assert.notEqual(storedSignIn(box).tokens.refresh, before.tokens.refresh);
  }

  const { path, ...last } = storedSignIn(box);
  assert.match(await box.ok(`mcp logout ${url}`), /provider revoked/);
  // A copy of the sign-in shows whether the provider really did.
  box.write(path, { ...last, tokens: { ...last.tokens, access: "expired" } });
  assert.match(await relay.call("echo", { text: "revoked" }), /has ended/);
}

interopTest("FastMCP's own provider: login, a call, refreshes and logout", async (box) => {
  await assertWholeLife(box, await startFastMcp(box));
});

interopTest("FastMCP's OAuth proxy: login, a call, refreshes and logout", async (box) => {
  const upstream = scriptedProvider(box, {
    "/authorize": ({ path }) => {
      const { redirect_uri, state } = Object.fromEntries(new URLSearchParams(path.split("?")[1]));
      return status(302, { Location: `${redirect_uri}?code=upstream&state=${state}` });
    },
  });
  await assertWholeLife(box, await startFastMcp(box, upstream.origin));
});

interopTest("Cloudflare's provider: login, a call, refreshes and logout", async (box) => {
  const library = `${CLIENTS}/node_modules/@cloudflare/workers-oauth-provider/dist`;
  Deno.copyFileSync(`${library}/oauth-provider.js`, box.path("oauth-provider.js"));
  Deno.copyFileSync(`${CLIENTS}/cloudflare_worker.js`, box.path("worker.js"));
  const url = await start(box, (port) => {
    box.write(
      "config.capnp",
      `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (
        services = [(name = "main", worker = (compatibilityDate = "2025-06-01", modules = [
          (name = "worker.js", esModule = embed "worker.js"),
          (name = "oauth-provider.js", esModule = embed "oauth-provider.js")]))],
        sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")]);`,
    );
    return `${CLIENTS}/node_modules/@cloudflare/workerd-*/bin/workerd serve config.capnp`;
  });
  await assertWholeLife(box, url);
});
