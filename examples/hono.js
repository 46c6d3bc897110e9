// A Hono service for team 123's agents. Try it: cursor-id emulate -- node hono.js
import process from "node:process";
import { serve } from "@hono/node-server";
import { createVerifier, statusOf } from "cursor-id";
import { Hono } from "hono";

const verify = createVerifier({ aud: "https://api.example.com", team: 123 });
const app = new Hono();

app.use(async (c, next) => {
  const verdict = await verify(c.req.header("Authorization")).catch(console.error);
  if (!verdict) return c.body(null, 503);
  if (!verdict.ok) return c.body(null, statusOf(verdict));
  c.set("agent", verdict.claims);
  await next();
});

app.get("/whoami", (c) => c.text(c.get("agent").sub));

const address = { hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) };
serve({ ...address, fetch: app.fetch }, ({ port }) => {
  console.log(`listening on http://127.0.0.1:${port}`);
});
