// Format 1 knew one account for each name, by its client id, and not which file held what. The
// upgrade works that out from the files, so that nothing already seen counts as a new sign-in.
import * as v from "valibot";
import { type Entries, type Entry, toEntry } from "../../cursor/entry.ts";
import { slugOf } from "../../cursor/workspace.ts";
import { fingerprint } from "../../system/fingerprint.ts";
import { isObject, type JsonObject } from "../../system/json.ts";
import { type Endpoint, withoutQuery } from "../endpoint.ts";
import type { Declarations } from "../snapshot.ts";
import {
  type Consent,
  emptyLedger,
  type Holding,
  type Ledger,
  type LedgerSignIn,
  LIVE,
  MASTER,
  type ServerRecord,
  signOut,
  WITHDRAWN,
} from "./ledger.ts";

const texts = v.array(v.string());
const entry = v.custom<JsonObject>(isObject);
const held = v.object({
  entry,
  origin: v.picklist(["source", "link", "adopted"]),
  source: v.optional(v.string()),
  since: v.number(),
  viaLink: v.optional(v.boolean()),
  endpoint: v.optional(
    v.object({ url: v.optional(v.string()), shown: v.string(), file: v.string() }),
  ),
});

export const format1 = v.object({
  servers: v.array(v.object({
    name: v.string(),
    holding: v.optional(held),
    standby: v.optional(held),
    signedOut: v.optional(v.boolean()),
    seen: texts,
    superseded: texts,
    displaced: v.array(entry),
  })),
  published: v.array(v.tuple([v.string(), v.string()])),
  workspaces: texts,
  departed: texts,
  launches: v.array(v.object({ workspace: v.string(), profile: v.string() })),
  excludedRoots: texts,
  consents: v.array(v.object({
    workspace: v.string(),
    server: v.string(),
    signInUrl: v.nullable(v.string()),
    workspaceUrl: v.string(),
  })),
});

export type Format1 = v.InferOutput<typeof format1>;
type OldServer = Format1["servers"][number];
type Held = v.InferOutput<typeof held>;

/** What the upgrade needs to know besides the old ledger. */
export interface Surroundings {
  /** The projects' regular files, the oldest first. */
  files: { slug: string; entries: Entries; at: number; isExcluded: boolean }[];
  /** Of the workspaces that `workspacesIn` names. */
  declarations: Map<string, Declarations>;
}

interface Upgrade extends Surroundings {
  old: Format1;
  members: Set<string>;
}

/** The workspaces whose URLs the old ledger has recorded in part. */
export function workspacesIn({ servers, consents }: Format1): string[] {
  return servers.flatMap(({ holding, standby }) => [holding, standby])
    .flatMap((held) => held?.endpoint ? workspaceOf(held.endpoint.file) : [])
    .concat(consents.map(({ workspace }) => workspace));
}

function workspaceOf(mcpConfig: string): string {
  return mcpConfig.replace(/\/\.cursor\/mcp\.json$/, "");
}

export function upgradeFormat1(old: Format1, { files, declarations }: Surroundings): Ledger {
  const workspaces = Map.groupBy(old.workspaces, slugOf);
  // Format 1 forgot an excluded workspace once Cursor had replaced its link. A shared sign-in in
  // the file of one that was launched, or of a Kandev task, can only have come through that link.
  const launched = new Set(old.launches.map(({ workspace }) => slugOf(workspace)));
  for (const { slug, entries, isExcluded } of files) {
    const wasLinked = !workspaces.has(slug) && isExcluded &&
      (launched.has(slug) || slug.includes("kandev-tasks")) &&
      old.servers.some((server) => isShared(entries.get(server.name), server, slug));
    if (wasLinked) workspaces.set(slug, []);
  }

  const upgrade = { old, declarations, files, members: new Set(workspaces.keys()) };
  const servers = old.servers.map((server) => upgradeServer(server, upgrade));
  return {
    ...emptyLedger(),
    servers,
    members: [...workspaces].map(([slug, workspaces]) => ({ slug, workspaces })),
    formerLinks: old.departed,
    launches: old.launches,
    excludedRoots: old.excludedRoots,
    consents: old.consents.map((consent) => upgradeConsent(consent, { servers, declarations })),
  };
}

function isShared(found: Entry | undefined, { holding, superseded }: OldServer, slug: string) {
  if (!found?.tokens || !holding || holding.source === slug) return false;
  const { tokens, client } = toEntry(holding.entry);
  return found.tokens === tokens ||
    (found.client === client && (!!client || superseded.includes(found.tokens)));
}

function upgradeServer(old: OldServer, upgrade: Upgrade): ServerRecord {
  const { name, signedOut } = old;
  const [seen, spent] = [new Set(old.seen), new Set<string | undefined>(old.superseded)];
  const signIns: LedgerSignIn[] = [];
  const [byTokens, byClient] = [new Map<unknown, LedgerSignIn>(), new Map<unknown, LedgerSignIn>()];
  function add({ tokens = "", client, value }: Entry, more: Partial<LedgerSignIn>): LedgerSignIn {
    const signIn = {
      id: signIns.length + 1,
      state: LIVE,
      tokens,
      client,
      at: 0,
      entry: value,
      ...more,
    };
    signIns.push(signIn);
    byTokens.set(tokens, signIn);
    if (signIn.state.is === "live") byClient.set(client, signIn);
    return signIn;
  }
  function addHeld(held: Held | undefined): LedgerSignIn | undefined {
    if (!held || !toEntry(held.entry).tokens) return undefined;
    const found = toEntry(held.entry);
    return Object.assign(byTokens.get(found.tokens) ?? add(found, {}), {
      at: held.since,
      origin: held.origin === "source" ? undefined : held.origin,
      madeIn: held.source,
      refreshedInMember: held.viaLink,
      endpoint: held.endpoint && upgradeEndpoint(held.endpoint, name, upgrade),
    });
  }

  const displaced = old.displaced.map(toEntry).filter(({ tokens }) => tokens).reverse();
  for (const found of displaced) if (!spent.has(found.tokens)) add(found, {});
  addHeld(old.standby);
  const shared = addHeld(old.holding);
  const published = signIns.map(({ id }) => id).reverse();

  /** Gives spent tokens to the sign-in of their client. */
  function spend(found: Entry): LedgerSignIn {
    const owner = byClient.get(found.client) ?? add(found, { state: WITHDRAWN });
    if (found.tokens && owner.tokens !== found.tokens) {
      owner.spent = [...owner.spent ?? [], found.tokens];
    }
    byTokens.set(found.tokens, owner);
    return owner;
  }
  for (const found of displaced.filter(({ tokens }) => !byTokens.has(tokens))) {
    const owner = spend(found);
    if (owner.tokens !== found.tokens) owner.replaced = [found.value, ...owner.replaced ?? []];
  }

  const holdings = new Map<string, Holding>();
  const view = upgrade.old.published.find(([server]) => server === name)?.[1];
  for (const place of [MASTER, ...upgrade.members]) {
    const tokens = shared?.tokens;
    holdings.set(place, {
      place,
      ids: published,
      tokens,
      view: place === MASTER ? view : undefined,
    });
  }
  const source = old.holding?.source;
  if (source && !holdings.has(source)) {
    const ids = shared ? [shared.id] : [];
    holdings.set(source, { place: source, ids, tokens: shared?.tokens, isBare: !shared });
  }
  for (const { slug, entries, at } of upgrade.files) {
    const found = entries.get(name);
    if (!found?.tokens) continue;
    const isMember = upgrade.members.has(slug);
    let signIn = byTokens.get(found.tokens) ?? (spent.has(found.tokens) ? spend(found) : undefined);
    const sameClient = found.client ? byClient.get(found.client) : undefined;
    // A refresh that no sync has seen yet, which the merge will now take as one.
    if (!signIn && sameClient && !seen.has(found.tokens) && holdings.has(slug)) continue;
    if (!signIn && !seen.has(found.client ?? found.tokens)) continue;
    // Tokens that were passed over for others of their client may be spent.
    signIn ??= add(found, { at, state: sameClient && seen.has(found.tokens) ? WITHDRAWN : LIVE });
    // Format 1 took a worktree whose link was replaced for the source of what it refreshed.
    const hasSource = signIn.madeIn && !upgrade.members.has(signIn.madeIn);
    if (!signIn.origin && !(isMember ? signIn.madeIn : hasSource)) signIn.madeIn = slug;
    const ids = new Set([signIn.id, ...holdings.get(slug)?.ids ?? []]);
    holdings.set(slug, { place: slug, ids: [...ids], tokens: found.tokens });
  }

  const heir = shared ?? signIns.at(-1);
  const unclaimed = old.superseded.filter((tokens) => !byTokens.has(tokens));
  if (heir && unclaimed.length > 0) heir.spent = [...unclaimed, ...heir.spent ?? []];
  const nextId = signIns.length + 1;
  if (signedOut) signIns.forEach((signIn) => signOut(signIn, nextId));
  const registration = !shared && source && old.holding
    ? { source, entry: old.holding.entry }
    : undefined;
  const record = { name, nextId, signIns, holdings: [...holdings.values()] };
  return { ...record, shared: shared?.id, signedOut, registration };
}

/** Format 1 left out the query. The file that declared the URL has it, unless it has changed. */
function upgradeEndpoint(
  { url, shown, file }: NonNullable<Held["endpoint"]>,
  server: string,
  { declarations }: Upgrade,
): Endpoint {
  const now = declarations.get(workspaceOf(file))?.endpoints.get(server);
  const isSame = now?.file === file && (now.url && withoutQuery(now.url)) === url;
  return isSame ? now : { url, declared: shown, file };
}

/** Format 1 also knew a URL that cannot be worked out by its fingerprint only. */
function upgradeConsent(
  consent: Consent,
  { servers, declarations }: {
    servers: ServerRecord[];
    declarations: Surroundings["declarations"];
  },
): Consent {
  const here = declarations.get(consent.workspace)?.endpoints.get(consent.server);
  const asRecorded = here?.url ? withoutQuery(here.url) : fingerprint(here?.declared ?? "");
  const record = servers.find(({ name }) => name === consent.server);
  const made = record?.signIns.find(({ id }) => id === record.shared)?.endpoint?.url;
  return {
    ...consent,
    signInUrl: made && withoutQuery(made) === consent.signInUrl ? made : consent.signInUrl,
    workspaceUrl: asRecorded === consent.workspaceUrl
      ? here?.url ?? here?.declared ?? ""
      : consent.workspaceUrl,
  };
}
