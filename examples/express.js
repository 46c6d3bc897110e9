// An Express service for team 123's agents. Try it: cursor-id emulate -- node express.js
import process from "node:process";
import { createVerifier, statusOf } from "cursor-id";
import express from "express";

const verify = createVerifier({ aud: "https://api.example.com", team: 123 });
const app = express();

app.use(async (request, response, next) => {
  const verdict = await verify(request.headers.authorization).catch(console.error);
  if (!verdict) return response.sendStatus(503);
  if (!verdict.ok) return response.sendStatus(statusOf(verdict));
  response.locals.agent = verdict.claims;
  next();
});

app.get("/whoami", (_request, response) => response.send(response.locals.agent.sub));

const server = app.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
