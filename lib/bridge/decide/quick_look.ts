import type { ServerRecord } from "../store/ledger.ts";
import type { SyncDecision } from "./decide.ts";
import type { Receiver } from "./merge.ts";

/** Whether the idle sources that a quick look left unread could have changed the decision. */
export function needsFullLook({ snapshot, records, master, members }: SyncDecision): boolean {
  const before = new Map(snapshot.ledger.servers.map((record) => [record.name, summary(record)]));
  return records.some((record) => {
    if (!record.idle) return false;
    if (summary(record) !== before.get(record.name)) return true;
    // With a registration shared, there is no sign-in that an idle source could supply.
    if (record.neverShared || record.registration) return false;
    return ![master, ...members].every((place) => getsItsUsual(record, place));
  });
}

function summary({ shared, signedOut, neverShared, registration, signIns }: ServerRecord): string {
  const states = signIns.map(({ tokens, state }) => [tokens, state.is]);
  return [shared, signedOut, neverShared, registration?.source, states].join();
}

/** A member looks further than its own repository and the shared sign-in only if it must. */
function getsItsUsual({ name, shared }: ServerRecord, place: Receiver): boolean {
  const signIn = place.contents.get(name)?.signIn;
  if (!signIn || place.exclusion === "user") return false;
  return signIn.id === shared ||
    !!signIn.repositories?.some((it) => place.repositories.includes(it));
}
