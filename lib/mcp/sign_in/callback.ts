import { CursorIdError, reasonOf } from "../../system/errors.ts";
import type { ByteSource } from "../../system/read.ts";
import { KIB } from "../../system/text.ts";
import { bareHost } from "../../system/url.ts";
import { readLines } from "../relay/lines.ts";

const MAX_PASTED_BYTES = 64 * KIB;
const PORT_TRIES = 5;

/** Where the provider's replies to one login arrive: from the browser, or pasted. */
export interface Callback {
  port: number;
  /** The reply that carries this `state`. From now on no other is let in. */
  expect(state: string): Promise<URLSearchParams>;
  /** Takes an address as the reply. False if it is not the one that is expected. */
  offer(address: string): boolean;
  close(): Promise<void>;
}

/** Listens at a loopback address, on any free port if its port is 0. */
export function listenForReply(address: string): Callback {
  let expected: { state: string; resolve(reply: URLSearchParams): void } | undefined;

  function offer(text: string): boolean {
    const parameters = new URLSearchParams(/\?([^\s#"'<>]*)/.exec(text)?.[1]);
    if (parameters.get("state") !== expected?.state) return false;
    expected.resolve(parameters);
    return true;
  }

  const { port, servers } = listen(
    new URL(address),
    (request) =>
      offer(request.url)
        ? new Response("cursor-id has the reply. Close this tab, and go back to the terminal.\n")
        : new Response("This is not the reply that cursor-id is waiting for.\n", { status: 400 }),
  );
  return {
    port,
    expect: (state) => new Promise((resolve) => expected = { state, resolve }),
    offer,
    close: async () => void await Promise.all(servers.map((server) => server.shutdown())),
  };
}

/** Gives `take` each line that is pasted, other than blank ones, until the input ends. */
export async function readPasted(input: ByteSource, take: (line: string) => void): Promise<void> {
  for await (const line of readLines(input, MAX_PASTED_BYTES)) {
    const text = line instanceof Uint8Array ? new TextDecoder().decode(line) : "too long";
    if (text.trim()) take(text);
  }
}

/** A browser may take `localhost` for either address family, so we hold the port in both. */
function listen(
  url: URL,
  handler: (request: Request) => Response,
): { port: number; servers: Deno.HttpServer[] } {
  const hostnames = url.hostname === "localhost" ? ["127.0.0.1", "::1"] : [bareHost(url)];
  for (let tries = 1;; tries++) {
    const servers: Deno.HttpServer[] = [];
    let port = Number(url.port || 80);
    try {
      for (const hostname of hostnames) {
        servers.push(Deno.serve({ hostname, port, onListen: (at) => port = at.port }, handler));
      }
      return { port, servers };
    } catch (error) {
      const lacksIpv6 = servers.length > 0 && !(error instanceof Deno.errors.AddrInUse);
      if (lacksIpv6) return { port, servers };
      for (const server of servers) server.shutdown();
      if (url.port === "0" && tries < PORT_TRIES) continue;
      throw new CursorIdError("failed", `cannot listen on ${url.host}: ${reasonOf(error)}`, {
        hint: "stop the program that has the port, or give the client's other --redirect-uri",
      });
    }
  }
}
