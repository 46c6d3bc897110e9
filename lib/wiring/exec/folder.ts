import { isRunning } from "../../system/child.ts";
import { attempt } from "../../system/errors.ts";
import { dirname } from "../../system/paths.ts";
import { isPrivate, lstatIfExists } from "../../system/read.ts";
import { bytesOf } from "../../system/text.ts";
import { cannotWrite, writeAtomic } from "../../system/write.ts";

/** With the id of the process that uses it. */
const NAME = /^exec-(\d+)-[0-9a-f]{16}$/;

export function isInSessionFolder(path: string): boolean {
  return path.split("/").some((name) => NAME.test(name));
}

/** A private folder for one command. It knows what it holds, so it can come back from a wipe. */
export class SessionFolder {
  readonly path: string;
  #makers = new Map<string, (path: string) => void>();

  /** Made in the first of `parents` that allows it, where it also clears those of killed runs. */
  constructor(parents: string[]) {
    const name = `exec-${Deno.pid}-${crypto.randomUUID().replaceAll("-", "").slice(-16)}`;
    let failure: unknown;
    for (const parent of parents) {
      try {
        Deno.mkdirSync(`${parent}/${name}`, { mode: 0o700 });
        this.path = Deno.realPathSync(`${parent}/${name}`);
        attempt(() => removeAbandoned(parent));
        return;
      } catch (error) {
        failure = error;
      }
    }
    throw cannotWrite(`${parents.at(-1)}/${name}`, failure);
  }

  /** Adds a file of byte text, and returns its path. */
  keep(name: string, content: string, mode = 0o600): string {
    return this.#add(name, (path) => void writeAtomic(path, bytesOf(content), { mode }));
  }

  link(name: string, destination: string): void {
    this.#add(name, (path) => Deno.symlinkSync(destination, path));
  }

  /** Puts back whatever is missing. */
  restore(): void {
    if (!lstatIfExists(this.path)) Deno.mkdirSync(this.path, { recursive: true, mode: 0o700 });
    // Once the folder or the one above it has gone, another user could put their own in its place.
    const isOurs = isPrivate(Deno.lstatSync(this.path)) &&
      [0, Deno.uid()].includes(Deno.statSync(dirname(this.path)).uid);
    if (!isOurs) throw cannotWrite(this.path, "it is no longer private to this user");
    for (const [path, make] of this.#makers) if (!lstatIfExists(path)) make(path);
  }

  remove(): void {
    attempt(() => Deno.removeSync(this.path, { recursive: true }));
  }

  #add(name: string, create: (path: string) => void): string {
    const path = `${this.path}/${name}`;
    function make(): void {
      Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      create(path);
    }
    make();
    this.#makers.set(path, make);
    return path;
  }
}

function removeAbandoned(parent: string): void {
  for (const { path, pid } of sessionsIn(parent)) {
    if (!isRunning(pid)) attempt(() => Deno.removeSync(path, { recursive: true }));
  }
}

function sessionsIn(parent: string): { path: string; pid: number }[] {
  return [...Deno.readDirSync(parent)].flatMap(({ name, isDirectory }) => {
    const [path, pid] = [`${parent}/${name}`, Number(NAME.exec(name)?.[1])];
    return pid && isDirectory && attempt(() => isPrivate(Deno.lstatSync(path)))
      ? { path, pid }
      : [];
  });
}
