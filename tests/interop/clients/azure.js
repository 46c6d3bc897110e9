// Asks Azure's library for two scopes, the second after the first ID token died.
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { ManagedIdentityCredential } from "@azure/identity";

// Without it, the library would turn to a metadata address.
if (!process.env.IDENTITY_ENDPOINT) throw new Error("IDENTITY_ENDPOINT is not set");
const credential = new ManagedIdentityCredential({ clientId: process.env.AZURE_CLIENT_ID });
console.log((await credential.getToken("https://vault.azure.net/.default")).token);
await setTimeout(Number(process.argv[2]));
console.log((await credential.getToken("https://storage.azure.com/.default")).token);
