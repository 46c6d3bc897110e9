import * as v from "valibot";
import { parseExactly } from "../../cursor/exact_json.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { isObject, type JsonObject, MAX_NESTING } from "../../system/json.ts";
import { complaintOf, lstatIfExists, readFoundFile } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import { writeAtomic } from "../../system/write.ts";
import type { BridgeHome } from "../home.ts";
import { type Format1, format1 } from "./format_1.ts";
import type { Ledger } from "./ledger.ts";

const VERSION = 2;
/** Room for a full master with the entries that it replaced. */
const MAX_LEDGER_BYTES = 256 * MIB;

const text = v.string();
const texts = v.array(text);
const maybeText = v.optional(text);
const maybeTexts = v.optional(texts);
const flag = v.optional(v.boolean());
const entry = v.custom<JsonObject>(isObject);

const signIn = v.object({
  id: v.number(),
  tokens: text,
  client: maybeText,
  spent: maybeTexts,
  at: v.number(),
  entry: v.optional(entry),
  replaced: v.optional(v.array(entry)),
  origin: v.optional(v.picklist(["link", "adopted"])),
  madeIn: maybeText,
  repositories: maybeTexts,
  endpoint: v.optional(
    v.object({ url: maybeText, declared: maybeText, needs: maybeText, file: text }),
  ),
  refreshedInMember: flag,
  rotates: flag,
  signedOutAt: v.optional(v.number()),
  isWithdrawn: flag,
  isConfined: flag,
});

const idlePart = v.object({
  signIns: v.array(signIn),
  holdings: v.array(v.object({
    place: text,
    ids: v.array(v.number()),
    tokens: maybeText,
    isBare: flag,
    view: maybeText,
  })),
});

export function isIdlePart(value: unknown): value is v.InferOutput<typeof idlePart> {
  return v.is(idlePart, value);
}

// Servers and variables are listed, not keyed, because any text can be a name.
const format2 = v.object({
  servers: v.array(v.object({
    name: text,
    nextId: v.number(),
    ...idlePart.entries,
    idle: maybeText,
    shared: v.optional(v.number()),
    signedOut: flag,
    neverShared: flag,
    registration: v.optional(v.object({ source: text, entry })),
  })),
  members: v.array(
    v.object({ slug: text, workspaces: texts, repositories: maybeTexts, hadLink: flag }),
  ),
  projects: v.array(
    v.object({ slug: text, stamp: maybeText, folders: maybeTexts, repositories: maybeTexts }),
  ),
  launches: v.array(v.object({
    workspace: text,
    profile: maybeText,
    variables: v.optional(v.array(v.tuple([text, v.nullable(text)]))),
  })),
  excludedRoots: texts,
  consents: v.array(
    v.object({ workspace: text, server: text, signInUrl: v.nullable(text), workspaceUrl: text }),
  ),
  lastConfig: v.object({ path: maybeText, exclude_roots: texts, never_share: texts }),
  isParked: flag,
});

/** Empty if there is no ledger. */
export interface StoredLedger {
  ledger?: Ledger;
  format1?: Format1;
  text?: string;
  problem?: string;
}

export function readLedger({ ledger: path }: BridgeHome): StoredLedger {
  const info = lstatIfExists(path);
  if (!info) return {};
  let version: unknown;
  try {
    const text = readFoundFile(path, { maxBytes: MAX_LEDGER_BYTES, info });
    const stored = parseExactly(text, MAX_NESTING);
    version = stored.version;
    if (version === 1 && v.is(format1, stored)) return { text, format1: stored };
    if (version === VERSION && v.is(format2, stored)) return { text, ledger: stored };
    // The schema's own complaints would quote values.
    throw usageError("does not have the ledger's form");
  } catch (error) {
    if (typeof version !== "number" || version <= VERSION) return { problem: complaintOf(error) };
    throw new CursorIdError("failed", `${path} is from a later cursor-id (format ${version})`, {
      code: "ledger_too_new",
      hint: "upgrade cursor-id",
    });
  }
}

/** Writes the ledger unless it already reads `previous`, and returns its text. */
export function writeLedger(home: BridgeHome, ledger: Ledger, previous?: string): string {
  const text = `${JSON.stringify({ version: VERSION, ...ledger })}\n`;
  if (text !== previous) writeAtomic(home.ledger, text, { durable: true });
  return text;
}
