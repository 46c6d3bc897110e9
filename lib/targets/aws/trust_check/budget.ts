import type { Role } from "./policy.ts";

const PASSES = 64;
/** A `*` may try each place in a text, so a long text counts as several passes. */
const CHARACTERS_PER_PASS = 32;

export const TOO_INTRICATE = "the policy is too intricate to follow";

/**
 * Lets a role's policy be read a fixed number of times over. Holding every statement against every
 * other would take time in the square of its size, or worse.
 */
export class Budget {
  #left: number;

  constructor({ statements }: Role) {
    this.#left = PASSES * sizeOf(statements);
  }

  get isSpent(): boolean {
    return this.#left < 0;
  }

  /** Whether this many more characters may be read, and held against `text`. */
  allows(size: number, text = ""): boolean {
    return (this.#left -= size * (1 + Math.floor(text.length / CHARACTERS_PER_PASS))) >= 0;
  }
}

export function sizeOf(parts: { size: number }[]): number {
  return parts.reduce((sum, { size }) => sum + size, 0);
}
