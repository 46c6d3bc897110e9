import { SECOND } from "../../system/duration.ts";
import { KIB } from "../../system/text.ts";

const MAX_COOKIES = 50;
const MAX_COOKIE_LENGTH = 4 * KIB;

/**
 * One server's cookies, by which a load balancer keeps a session on one node. The relay talks to
 * that server alone, so `Domain` and `Path` have nothing to choose between.
 */
export class Cookies {
  #byName = new Map<string, { value: string; expiresAt: number }>();

  keep(headers: Headers): void {
    for (const line of headers.getSetCookie()) {
      const [, name, value = ""] = /^([^=;]+)=([^;]*)/.exec(line) ?? [];
      if (!name || line.length > MAX_COOKIE_LENGTH) continue;
      this.#byName.delete(name.trim());
      this.#byName.set(name.trim(), { value: value.trim(), expiresAt: expiryOf(line) });
    }
    for (const oldest of this.#byName.keys()) {
      if (this.#byName.size <= MAX_COOKIES) break;
      this.#byName.delete(oldest);
    }
  }

  /** The `Cookie` header, which begins with the user's own if there is one. It may be empty. */
  header(own?: string): string {
    const live = [...this.#byName].filter(([, { expiresAt }]) => expiresAt > Date.now());
    return [own, ...live.map(([name, { value }]) => `${name}=${value}`)].filter(Boolean).join("; ");
  }
}

function expiryOf(line: string): number {
  const maxAge = /;\s*max-age=(-?\d+)/i.exec(line)?.[1];
  if (maxAge) return Date.now() + Number(maxAge) * SECOND;
  const date = Date.parse(/;\s*expires=([^;]*)/i.exec(line)?.[1] ?? "");
  return Number.isNaN(date) ? Infinity : date;
}
