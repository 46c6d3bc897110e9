// Both sides in one program, for Deno or Node. Try it: cursor-id emulate -- deno run -A library.ts
import { createVerifier, issueToken } from "cursor-id";

// In the agent:
const { token } = await issueToken({ aud: "https://api.example.com" });

// In the service:
const verify = createVerifier({ aud: "https://api.example.com", team: 123 });
const verdict = await verify(`Bearer ${token}`);
console.log(verdict.ok ? `accepted ${verdict.claims.sub}` : verdict.failures);
