// A Fastify service for team 123's agents. Try it: cursor-id emulate -- node fastify.js
import process from "node:process";
import { createVerifier, statusOf } from "cursor-id";
import Fastify from "fastify";

const verify = createVerifier({ aud: "https://api.example.com", team: 123 });
const app = Fastify();

app.decorateRequest("agent", null);
app.addHook("onRequest", async (request, reply) => {
  const verdict = await verify(request.headers.authorization).catch(console.error);
  if (!verdict?.ok) return reply.code(verdict ? statusOf(verdict) : 503).send();
  request.agent = verdict.claims;
});

app.get("/whoami", (request) => request.agent.sub);

const url = await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT ?? 3000) });
console.log(`listening on ${url}`);
