// Most projects' sign-ins go to nobody and seldom change. What the ledger knows of those is stored
// as text that a quick look leaves unparsed, which saves a third of a sync at 1,000 projects.
import { attempt, CursorIdError } from "../../system/errors.ts";
import { fromStored, isStoredPart, toStored } from "./format_2.ts";
import type { ServerRecord } from "./ledger.ts";

/** Release 0.2 stored a URL with its variables' values. Packing it again leaves only a digest. */
const EXPANDED_URL = /"url":"http[^"]*","declared":"[^"]*\$\{/;

/** Packs away what these projects hold. Nothing else may hold the same sign-ins. */
export function pack(record: ServerRecord, idle: Set<string>): ServerRecord {
  const hasMore = record.holdings.some(({ place }) => idle.has(place));
  if (!hasMore && !EXPANDED_URL.test(record.idle ?? "")) return record;
  const whole = unpack(record);
  const { holdings = [], others = [] } = Object.groupBy(
    whole.holdings,
    ({ place }) => idle.has(place) ? "holdings" : "others",
  );
  const packed = new Set(holdings.filter(({ tokens }) => tokens).map(({ ids }) => ids[0]));
  const signIns = whole.signIns.filter(({ id }) => packed.has(id)).map(toStored);
  return {
    ...whole,
    signIns: whole.signIns.filter(({ id }) => !packed.has(id)),
    holdings: others,
    idle: JSON.stringify({ signIns, holdings }),
  };
}

export function unpack({ idle, ...record }: ServerRecord): ServerRecord {
  if (!idle) return record;
  const part = attempt(() => JSON.parse(idle));
  if (!isStoredPart(part)) {
    throw new CursorIdError("failed", `the ledger's record of ${record.name} is damaged`, {
      code: "ledger_lost",
      hint: "move kandev-mcp-auth-ledger.json out of the Cursor home to start a new one",
    });
  }
  return {
    ...record,
    signIns: [...record.signIns, ...part.signIns.map(fromStored)].sort((a, b) => a.id - b.id),
    holdings: [...record.holdings, ...part.holdings],
  };
}
