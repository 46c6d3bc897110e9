// An MCP server for team 123's agents. Try it: cursor-id emulate -- node mcp.js
import process from "node:process";
import {
  InsufficientScopeError,
  InvalidTokenError,
  ServerError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createVerifier, statusOf } from "cursor-id";
import express from "express";

const verify = createVerifier({ aud: "https://api.example.com", team: 123 });
const app = express();

const errors = { 401: InvalidTokenError, 403: InsufficientScopeError, 503: ServerError };
async function verifyAccessToken(token) {
  const verdict = await verify(token).catch(console.error);
  if (!verdict?.ok) throw new errors[verdict ? statusOf(verdict) : 503]("not accepted");
  const { claims } = verdict;
  return { token, clientId: claims.sub, scopes: [], expiresAt: claims.exp, extra: claims };
}
app.use(requireBearerAuth({ verifier: { verifyAccessToken } }));

app.post("/mcp", async (request, response) => {
  const mcp = new McpServer({ name: "example", version: "1.0.0" });
  mcp.registerTool("whoami", {}, ({ authInfo }) => ({
    content: [{ type: "text", text: authInfo.clientId }],
  }));
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  response.on("close", () => mcp.close());
  await mcp.connect(transport);
  await transport.handleRequest(request, response);
});
app.all("/mcp", (_request, response) => response.sendStatus(405));

const server = app.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
