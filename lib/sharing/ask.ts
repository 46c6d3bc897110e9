// Asks servers whether they need a sign-in, and whether they take the one that there is.
import { challengeIn } from "../mcp/challenge.ts";
import { Credential } from "../mcp/credential.ts";
import { checkedHeaders } from "../mcp/headers.ts";
import { usesAgent } from "../mcp/routing/route.ts";
import { expand, sendsVariablesElsewhere } from "../mcp/routing/servers.ts";
import { probe } from "../mcp/sign_in/discovery.ts";
import { type SignIn, SignInFile } from "../mcp/sign_in/store.ts";
import { storedTokens } from "../mcp/sign_in/stored_tokens.ts";
import { readCertificates } from "../system/certificates.ts";
import { Deadline } from "../system/deadline.ts";
import type { Env } from "../system/env.ts";
import { reasonOf } from "../system/errors.ts";
import { isObject } from "../system/json.ts";
import type { ServerRow } from "./table.ts";

/** Few enough for the lowest usual limit on open files. */
const AT_ONCE = 64;

export interface ServerAnswer {
  /** `expired` is a linked token that the server refuses, and that Cursor may yet renew. */
  result: "accepted" | "refused" | "expired" | "failed" | "not-asked";
  reason?: string;
}

interface AskOptions {
  env: Env;
  limitMs: number;
  /** Send each server's sign-in, and renew the relay's if need be. */
  withSignIn?: boolean;
}

export async function askAll(
  rows: ServerRow[],
  options: AskOptions,
): Promise<Map<ServerRow, ServerAnswer>> {
  const answers = new Map<ServerRow, ServerAnswer>();
  const waiting = rows.values();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const row of waiting) {
      const failed = (error: unknown) => ({ result: "failed", reason: reasonOf(error) } as const);
      answers.set(row, await ask(row, options).catch(failed));
    }
  }));
  return answers;
}

async function ask(row: ServerRow, options: AskOptions): Promise<ServerAnswer> {
  const { declared: server, url, signIn, via } = row;
  const { env, limitMs, withSignIn } = options;
  const notAsked = (reason: string) => ({ result: "not-asked", reason } as const);
  if (server && sendsVariablesElsewhere(server)) return notAsked("it would get your variables");
  if (!url) return notAsked("its URL lacks HTTPS, or needs a variable that is not set");
  if (server?.route && usesAgent(server.route)) return notAsked("it takes a cloud agent's token");
  if (server?.mcpRemote && (withSignIn || server.mcpRemote.obstacles.length > 0)) {
    return notAsked("mcp-remote has its credential");
  }

  const headers = checkedHeaders(
    server
      ? Object.entries(server.headers).map(([name, text]) => [name, expand(text, { server, env })])
      : [],
  );
  const certificates = signIn?.caFile && readCertificates(signIn.caFile);
  const send = async (token?: string) => {
    const reply = await probe(url, {
      access: () => ({ certificates, deadline: new Deadline(limitMs) }),
      headers: { ...token ? { authorization: `Bearer ${token}` } : {}, ...headers },
    });
    return !token && challengeIn(reply) ? 401 : reply.status;
  };
  if (withSignIn && via === "relay" && signIn && !headers.authorization) {
    return answerTo(await sendAsRelay(signIn, { ...options, certificates, send }));
  }
  // A token of Cursor's is never renewed here, as a running agent may be about to do so.
  const tokens = row.links.find((link) => link.signIn)?.signIn?.entry?.tokens;
  const token = withSignIn && via === "link" && isObject(tokens) ? tokens.access_token : undefined;
  const status = await send(typeof token === "string" ? token : undefined);
  if (status === 401 && token) return { result: "expired" };
  if (status === 401 && withSignIn && via === "cursor" && row.ownSignIns > 0) {
    return notAsked("only Cursor has its sign-in");
  }
  return answerTo(status);
}

async function sendAsRelay(
  { url, account }: SignIn,
  { env, limitMs, certificates, send }: AskOptions & {
    certificates?: string;
    send(token?: string): Promise<number>;
  },
): Promise<number> {
  const source = storedTokens(new SignInFile(env, { url: new URL(url), account }), {
    deadline: () => new Deadline(limitMs),
    certificates,
    loginCommand: () => Promise.resolve(""),
    warn() {},
  });
  try {
    const { response } = await new Credential(source, limitMs)
      .authorize(async (token) => new Response(null, { status: await send(token) }));
    return response.status;
  } finally {
    await source.close?.();
  }
}

/** The question comes without a session, which a server that has let us in may refuse with a 400. */
function answerTo(status: number): ServerAnswer {
  if (status === 401) return { result: "refused" };
  if (status < 300 || status === 400) return { result: "accepted" };
  return { result: "failed", reason: `it answered HTTP ${status}` };
}
