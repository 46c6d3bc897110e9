// Asks Google's library for an access token twice, the second time after the first ID token died.
import process from "node:process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { ExternalAccountClient } from "google-auth-library";

const config = JSON.parse(readFileSync(process.env.GOOGLE_APPLICATION_CREDENTIALS, "utf8"));
const client = ExternalAccountClient.fromJSON({ ...config, token_url: process.argv[2] });
console.log((await client.getAccessToken()).token);
await setTimeout(Number(process.argv[3]));
console.log((await client.getAccessToken()).token);
