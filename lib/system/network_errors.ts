import { CursorIdError, reasonOf } from "./errors.ts";
import type { Proxy } from "./proxy.ts";
import { isLoopback } from "./url.ts";

/** What a message has to know about the way that a request went. */
export interface NetworkPath {
  proxyFor?(url: URL): Proxy | undefined;
  /** How to trust another CA. */
  caHint: string;
}

/** What a failed `fetch` means to the user. */
export function connectionFailure(
  url: URL,
  error: unknown,
  { proxyFor, caHint }: NetworkPath,
): CursorIdError {
  const proxy = proxyFor?.(url);
  const cause = (error as Error | undefined)?.cause ?? error;
  // Node gathers the failures of a host's several addresses under an empty message.
  const reason = reasonOf(cause instanceof AggregateError ? cause.errors[0] : cause).replace(
    /^error sending request .*?\): (client error \(\w+\): |error trying to connect: )?/,
    "",
  );
  const fault = proxy && proxyFault(url, reason, proxy);
  if (fault) return fault;
  if (reason.includes("certificate")) {
    return new CursorIdError("unreachable", `cannot reach ${hostVia(url, proxy)}: ${reason}`, {
      code: "untrusted_certificate",
      hint: caHint,
    });
  }
  return new CursorIdError("unreachable", `cannot reach ${hostVia(url, proxy)}: ${reason}`, {
    code: "connection_failed",
    hint: wayToReach(url),
    retry: {},
  });
}

export function timedOut(url: URL, { proxyFor }: NetworkPath): CursorIdError {
  const proxy = proxyFor?.(url);
  return new CursorIdError("unreachable", `${hostVia(url, proxy)} did not answer in time`, {
    code: "timeout",
    hint: `${wayToReach(url)}, or raise --timeout`,
    retry: {},
  });
}

function wayToReach(url: URL): string {
  return isLoopback(url)
    ? `check that the server at ${url.host} is running`
    : `allow outbound access to ${url.host}`;
}

function hostVia(url: URL, proxy?: Proxy): string {
  return proxy ? `${url.host} (through the proxy ${proxy.address})` : url.host;
}

/** A failure before the tunnel was open. Of the proxy's statuses, Deno tells only 407 apart. */
function proxyFault(url: URL, reason: string, proxy: Proxy): CursorIdError | undefined {
  const { address, variable } = proxy;
  const code = "proxy_failed";
  if (reason.includes("proxy authentication required")) {
    const message = `the proxy ${address} answered 407: it needs a valid user and password`;
    const hint = `write them in ${variable}, as http://USER:PASSWORD@${address}`;
    return new CursorIdError("unreachable", message, { code, hint });
  }
  if (/tunnel|socks/i.test(reason)) {
    const message = `the proxy ${address} did not connect to ${url.host}: ${reason}`;
    const hint = `have the proxy allow ${url.host}, or add ${url.hostname} to NO_PROXY`;
    return new CursorIdError("unreachable", message, { code, hint, retry: {} });
  }
  if (/tcp connect error|dns error/.test(reason)) {
    const hint = `check ${variable}, or add ${url.hostname} to NO_PROXY`;
    const message = `cannot reach the proxy ${address}: ${reason}`;
    return new CursorIdError("unreachable", message, { code, hint, retry: {} });
  }
}
