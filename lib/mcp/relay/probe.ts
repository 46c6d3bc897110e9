// Harmless questions to a server, which tell a dead connection from a slow tool.
import { TIMED_OUT, within } from "../../system/deadline.ts";
import { commandClient, type HttpClient } from "../../system/http_client.ts";
import { discardBody } from "../../system/http_request.ts";
import { bareHost } from "../../system/url.ts";

export interface Probing {
  url: URL;
  client: HttpClient;
  certificates?: string;
  /** How long to wait for each reply. */
  stepMs: number;
}

/** Compares the client's connection with a new one, since a server that is busy answers on neither. */
export async function seemsDead(probing: Probing): Promise<boolean> {
  const { url, client, certificates, stepMs } = probing;
  const stop = new AbortController();
  const spare = commandClient(certificates);
  try {
    const old = ask(client, url, stop.signal);
    if (await within(stepMs, old) === "answered") return false;
    const [fresh, hostAnswers] = await Promise.all([
      within(stepMs, ask(spare, url, stop.signal)),
      within(stepMs, reachesHost(probing)),
    ]);
    // A server that has just stopped being busy answers both, in either order.
    const late = await within(stepMs / 2, old);
    if (late === "answered") return false;
    if (fresh !== "answered" && hostAnswers !== true) return true;
    return late === TIMED_OUT && fresh !== TIMED_OUT;
  } finally {
    stop.abort();
    spare.close();
  }
}

/** Over HTTP/2 all requests share the connection that `seemsDead` tries. `fetch` does not tell. */
export async function speaksHttp2({ url, certificates, stepMs }: Probing): Promise<boolean> {
  if (url.protocol !== "https:") return false;
  const client = commandClient(certificates, { http1: false });
  try {
    return await ask(client, url, AbortSignal.timeout(Math.ceil(stepMs))) === "answered";
  } finally {
    client.close();
  }
}

/** The local address of a new connection, if one can be made. */
export function sourceAddress(probing: Probing): Promise<string | undefined> {
  return connectOnce(probing).catch(() => undefined);
}

async function ask(
  client: HttpClient,
  url: URL,
  signal: AbortSignal,
): Promise<"answered" | "failed"> {
  try {
    discardBody(await client.fetch(url, { method: "OPTIONS", signal }));
    return "answered";
  } catch {
    return "failed";
  }
}

/** The server's kernel accepts or refuses a connection however busy the server is. */
function reachesHost(probing: Probing): Promise<boolean> {
  return connectOnce(probing)
    .then(() => true, (error) => error instanceof Deno.errors.ConnectionRefused);
}

/** Connects to the server or its proxy, and gives the local address that this took. */
async function connectOnce({ url: server, client }: Probing): Promise<string> {
  const proxy = client.proxyFor?.(server);
  const url = proxy ? new URL(`http://${proxy.address}`) : server;
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  const connection = await Deno.connect({ hostname: bareHost(url), port });
  connection.close();
  return connection.localAddr.hostname;
}
