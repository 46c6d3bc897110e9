// A tiny MCP server for the demo, which prints its URL. It lets in the cloud agents of team 123, and
// is its own OAuth provider, which signs in whoever asks.
import { createVerifier } from "../lib/mod.ts";

const verify = createVerifier({ aud: ["tools"], team: ["123"] });
const signIn = crypto.randomUUID();

async function callerOf(token: string): Promise<string | undefined> {
  if (token === signIn) return "ada, who signed in once";
  const verdict = await verify(token);
  return verdict.ok ? `the cloud agent of ${verdict.claims.sub}` : undefined;
}

async function answer(request: Request): Promise<Response> {
  const { pathname, searchParams } = new URL(request.url);
  switch (pathname) {
    case "/register":
      return Response.json({ client_id: "demo" });
    case "/authorize":
      return Response.redirect(
        `${searchParams.get("redirect_uri")}?code=demo&state=${searchParams.get("state")}`,
      );
    case "/token":
      return Response.json({ access_token: signIn, refresh_token: signIn, token_type: "Bearer" });
    case "/docs":
    case "/mcp": {
      const caller = await callerOf(request.headers.get("authorization")?.slice(7) ?? "");
      if (!caller) return new Response(null, { status: 401 });
      const result = { content: [{ type: "text", text: `You are ${caller}.` }] };
      return Response.json({ jsonrpc: "2.0", id: (await request.json()).id, result });
    }
    default:
      return new Response(null, { status: 404 });
  }
}

Deno.serve({
  hostname: "127.0.0.1",
  port: 0,
  onListen: ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`),
}, answer);
