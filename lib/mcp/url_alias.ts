// A URL may hold a key, so a hint cannot print it. It prints an alias, which stands for a private
// file in the store that holds the URL.
import type { Env } from "../system/env.ts";
import { attempt, usageError } from "../system/errors.ts";
import { fingerprint } from "../system/fingerprint.ts";
import { makeFolder } from "../system/owner.ts";
import { readFoundFile } from "../system/read.ts";
import { MIB } from "../system/text.ts";
import { writeAtomic } from "../system/write.ts";
import { serverUrl } from "./server_url.ts";
import { storeDir } from "./sign_in/store.ts";

export function isAlias(word: string): boolean {
  return /^url:\w+$/.test(word);
}

export function saveAlias(url: URL, env: Env): string {
  const alias = aliasOf(url);
  // If the store cannot be written, the login that the hint names would fail in any case.
  attempt(() => {
    makeFolder(storeDir(env));
    writeAtomic(pathOf(alias, env), url.href);
  });
  return alias;
}

export function readAlias(alias: string, env: Env): URL {
  const text = attempt(() => readFoundFile(pathOf(alias, env), { maxBytes: MIB }));
  if (text) return serverUrl(text);
  throw usageError(`${alias} stands for no URL in ${storeDir(env)}`, "give the URL itself");
}

export function removeAlias(url: URL, env: Env): void {
  attempt(() => Deno.removeSync(pathOf(aliasOf(url), env)));
}

function aliasOf(url: URL): string {
  return `url:${fingerprint(url.href)}`;
}

function pathOf(alias: string, env: Env): string {
  return `${storeDir(env)}/${alias.replace("url:", "")}.url`;
}
