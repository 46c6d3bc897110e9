// Stands for one Cursor process, on the official MCP client. As Cursor does, it reads its project's
// auth file once, and each save writes the whole of that copy: by rename as in Cursor's SDK 1.5.3,
// or in place as in 1.2.0. Each line of input is "login" or "call", and gets one line in reply.
import { auth, Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import fs from "node:fs";
import path from "node:path";
import process from "node:process";
import readline from "node:readline";
import { authorize } from "./browser.js";

const [server, saving, givenUrl] = process.argv.slice(2);
const home = `${process.env.HOME}/.cursor`;
const slug = process.cwd().match(/[A-Za-z0-9]+/g).join("-");
const file = `${home}/projects/${slug}/mcp-auth.json`;
const serverUrl = givenUrl ??
  JSON.parse(fs.readFileSync(`${home}/mcp.json`)).mcpServers[server].url;
const entries = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : {};

function save(changes) {
  entries[server] = { ...entries[server], ...changes };
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const text = JSON.stringify(entries, null, 2);
  if (saving === "in place") return fs.writeFileSync(file, text);
  fs.writeFileSync(`${file}.${process.pid}`, text, { mode: 0o600 });
  fs.renameSync(`${file}.${process.pid}`, file);
}

const redirectUrl = "http://localhost:8787/callback";
let verifier, authorizationUrl;
// There is no invalidateCredentials, since Cursor leaves refused tokens in the file.
const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => entries[server]?.clientInfo,
  saveClientInformation: (clientInfo) => save({ clientInfo }),
  tokens: () => entries[server]?.tokens,
  saveTokens: (tokens) => save({ tokens }),
  saveCodeVerifier: (value) => void (verifier = value),
  codeVerifier: () => verifier,
  redirectToAuthorization: (url) => void (authorizationUrl = url),
};

const COMMANDS = {
  async login() {
    delete entries[server];
    await auth(authProvider, { serverUrl });
    const reply = (await authorize(authorizationUrl)).searchParams;
    await auth(authProvider, {
      serverUrl,
      authorizationCode: reply.get("code"),
      iss: reply.get("iss"),
    });
  },
  async call() {
    const client = new Client({ name: "stand-in", version: "1" });
    await client.connect(new StreamableHTTPClientTransport(new URL(serverUrl), { authProvider }));
    await client.callTool({ name: "whoami", arguments: {} });
    await client.close();
  },
};

console.log("ready");
for await (const line of readline.createInterface({ input: process.stdin })) {
  console.log(await COMMANDS[line]().then(() => "ok", (error) => `failed: ${error.name}`));
}
