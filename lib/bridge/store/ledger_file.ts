import * as v from "valibot";
import { parseExactly } from "../../cursor/exact_json.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { MAX_NESTING } from "../../system/json.ts";
import { complaintOf, lstatIfExists, readFoundFile } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import { writeAtomic } from "../../system/write.ts";
import type { BridgeHome } from "../home.ts";
import { type Format1, format1 } from "./format_1.ts";
import { format2, fromFormat2, toFormat2 } from "./format_2.ts";
import { pack } from "./idle.ts";
import type { Ledger } from "./ledger.ts";

const VERSION = 2;
/** Room for a full master with the entries that it replaced. */
export const MAX_LEDGER_BYTES = 256 * MIB;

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
    if (version === VERSION && v.is(format2, stored)) return { text, ledger: fromFormat2(stored) };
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
  const idle = new Set(ledger.projects.filter(({ stamp }) => stamp).map(({ slug }) => slug));
  const servers = ledger.servers.map((record) => pack(record, idle));
  const text = `${JSON.stringify({ version: VERSION, ...toFormat2({ ...ledger, servers }) })}\n`;
  if (text !== previous) writeAtomic(home.ledger, text, { durable: true });
  return text;
}
