import { type Decision, type ForwardAuth, forwardAuth } from "../verify/forward_auth.ts";
import type { Verifier } from "../verify/verifier.ts";
import { logLine } from "./decision_log.ts";
import type { Metrics } from "./metrics.ts";

export const LOG_LEVELS = ["first", "all", "none"] as const;

const VERIFY = "/verify";

export interface EndpointOptions {
  metrics: Metrics;
  /** `first` leaves out the requests of a token that has been accepted before. */
  logLevel: (typeof LOG_LEVELS)[number];
  log: { add(line: string): void; readonly dropped: number };
}

/** Everything that `serve` answers. */
export class ServeHandler {
  #options: EndpointOptions;
  #verifier: Verifier;
  #decide: ForwardAuth;

  constructor(verifier: Verifier, options: EndpointOptions) {
    this.#options = options;
    this.#verifier = verifier;
    this.#decide = forwardAuth(verifier);
  }

  /** Judges by another verifier from here on, and forgets what the last one accepted. */
  use(verifier: Verifier): void {
    this.#verifier = verifier;
    this.#decide = forwardAuth(verifier);
  }

  answer(request: Request): Response | Promise<Response> {
    // Not normalised: Envoy appends the caller's path, and /verify/../healthz must not pass.
    const path = request.url.slice(request.url.indexOf("/", "http://".length));
    if (!/^\/verify(?:[/?]|$)/.test(path)) {
      // Deno builds the URL from the Host header, so a slash there could forge the path.
      return this.#report(request.headers.get("host")?.includes("/") ? "" : path.split("?")[0]!);
    }
    const { metrics, log, logLevel } = this.#options;
    const startedAt = performance.now();
    const respond = (decision: Decision) => {
      metrics.count(decision, performance.now() - startedAt);
      if (logLevel === "all" || (logLevel === "first" && !decision.isRepeat)) {
        log.add(logLine(decision, request, path.slice(VERIFY.length)));
      }
      return new Response(null, decision);
    };
    const decision = this.#decide(request.headers.get("authorization") ?? "");
    return decision instanceof Promise ? decision.then(respond) : respond(decision);
  }

  #report(path: string): Response {
    const { keys } = this.#verifier;
    const { metrics, log } = this.#options;
    switch (path) {
      case "/healthz":
        return new Response("ok\n");
      case "/readyz":
        return keys.isReady ? new Response("ok\n") : new Response("no keys\n", { status: 503 });
      case "/metrics":
        return new Response(metrics.render({ keysAgeMs: keys.ageMs, droppedLines: log.dropped }), {
          headers: { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" },
        });
      default:
        return new Response(null, { status: 404 });
    }
  }
}
