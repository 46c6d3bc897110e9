// A Cloudflare Worker for team 123's agents. The variable ISSUER is for trying it on the emulator.
import { createVerifier, statusOf } from "cursor-id";

let verify;

export default {
  async fetch(request, env) {
    verify ??= createVerifier({ aud: "https://api.example.com", team: 123, issuer: env.ISSUER });
    const verdict = await verify(request.headers.get("Authorization")).catch(console.error);
    if (!verdict?.ok) return new Response(null, { status: verdict ? statusOf(verdict) : 503 });
    return new Response(verdict.claims.sub);
  },
};
