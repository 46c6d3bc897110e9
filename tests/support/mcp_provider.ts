import { authorize } from "../interop/clients/browser.js";
import { CLIENTS, startServer } from "./programs.ts";

/**
 * Starts a real OAuth provider and the MCP servers that it guards. Options: `rotates` (true),
 * `accessSeconds` (3600), `isOpen` (no sign-in needed) and `clients` (registered beforehand).
 */
export async function startMcpProvider(box, options = {}) {
  const addressesIn = ({ stdout }) => /^ready (.*)\n/m.exec(stdout)?.[1];
  const server = await startServer(
    box,
    `node ${CLIENTS}/mcp_provider.js "$OPTIONS"`,
    {
      env: { OPTIONS: JSON.stringify(options) },
      isReady: addressesIn,
    },
  );
  const { issuer, origin } = JSON.parse(addressesIn(server));
  const control = (name) => async (...args) => {
    const body = JSON.stringify(args);
    return await (await fetch(`${issuer}/control/${name}`, {
      method: "POST",
      body,
    })).json();
  };
  return {
    issuer,
    /** The 2025 server, with sessions. */
    url: `${origin}/mcp`,
    /** The 2026 server, which also answers 2025 clients, without sessions. */
    modernUrl: `${origin}/modern`,
    /** The older HTTP+SSE transport. */
    sseUrl: `${origin}/sse`,
    authorize,
    /** For `$BROWSER`. It signs in as `$ACCOUNT`, or else as ada. */
    browser: `node ${CLIENTS}/browser.js`,
    /** `revocations` are chains ended by reuse; `signOuts` are those that a client asked to end. */
    counts: control("counts"),
    /** Makes the servers refuse every access token issued so far. */
    expire: control("expire"),
    /** Takes "up", "down" (503) or "hanging" (replies wait, and are counted in `held`). */
    tokenEndpoint: control("tokenEndpoint"),
    dropSessions: control("dropSessions"),
    announceToolChange: control("announceToolChange"),
  };
}
