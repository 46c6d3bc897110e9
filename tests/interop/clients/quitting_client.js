// The official client, which starts the relay for a URL and quits when its own input ends.
import process from "node:process";
import { text } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test-client", version: "1" });
const args = ["mcp", "connect", process.argv[2]];
client.connect(new StdioClientTransport({ command: "cursor-id", args, env: process.env }))
  .catch(() => {});
await text(process.stdin);
await client.close();
