// What each server turned out to need, so that the table can say so without asking it again.
import * as v from "valibot";
import { storeDir } from "../mcp/sign_in/store.ts";
import type { Env } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { fingerprint } from "../system/fingerprint.ts";
import { parseJsonObject } from "../system/json.ts";
import { makeFolder } from "../system/owner.ts";
import { readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { writeAtomic } from "../system/write.ts";

const need = v.picklist(["nothing", "sign-in", "cursor-sign-in"]);
const format1 = v.object({ version: v.literal(1), servers: v.record(v.string(), need) });

/** `cursor-sign-in` is a sign-in that only Cursor itself can make. */
export type Need = v.InferOutput<typeof need>;

/** Keyed by a fingerprint of the URL, which may hold a key. */
export class Needs {
  #env: Env;
  #servers: Record<string, Need>;
  #isChanged = false;

  /** A damaged file counts as empty, since the servers can be asked again. */
  constructor(env: Env) {
    this.#env = env;
    const read = () => parseJsonObject(readFoundFile(needsPath(env), { maxBytes: MIB }));
    this.#servers = attempt(() => v.parse(format1, read()).servers) ?? {};
  }

  of(url: URL | undefined): Need | undefined {
    return url && this.#servers[fingerprint(url.href)];
  }

  note(url: URL, need: Need): void {
    this.#isChanged ||= need !== this.of(url);
    this.#servers[fingerprint(url.href)] = need;
  }

  save(): void {
    if (!this.#isChanged) return;
    makeFolder(storeDir(this.#env));
    writeAtomic(
      needsPath(this.#env),
      `${JSON.stringify({ version: 1, servers: this.#servers })}\n`,
    );
    this.#isChanged = false;
  }
}

/** The dash keeps it from being taken for a sign-in. */
function needsPath(env: Env): string {
  return `${storeDir(env)}/server-needs.json`;
}
