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

/** The kernel of the server or its proxy accepts or refuses a connection however busy that is. */
async function reachesHost({ url: server, client }: Probing): Promise<boolean> {
  const proxy = client.proxyFor?.(server);
  const url = proxy ? new URL(`http://${proxy.address}`) : server;
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  try {
    (await Deno.connect({ hostname: bareHost(url), port })).close();
    return true;
  } catch (error) {
    return error instanceof Deno.errors.ConnectionRefused;
  }
}
