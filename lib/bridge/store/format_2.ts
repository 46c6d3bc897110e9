// The ledger as its file has it. A key may be added here, but none renamed.
import * as v from "valibot";
import { isObject, type JsonObject } from "../../system/json.ts";
import { digestOf, storableUrl } from "../endpoint.ts";
import { type Consent, type Ledger, type LedgerSignIn, LIVE, WITHDRAWN } from "./ledger.ts";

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
  // Despite its name this is an id: the lowest that may take the place of a signed-out sign-in.
  signedOutAt: v.optional(v.number()),
  isWithdrawn: flag,
  isConfined: flag,
  isDoubtful: flag,
});

const part = v.object({
  signIns: v.array(signIn),
  holdings: v.array(v.object({
    place: text,
    ids: v.array(v.number()),
    tokens: maybeText,
    isBare: flag,
    view: maybeText,
    switchedAt: v.optional(v.number()),
  })),
});

export function isStoredPart(value: unknown): value is v.InferOutput<typeof part> {
  return v.is(part, value);
}

// Servers and variables are listed, not keyed, because any text can be a name.
export const format2 = v.object({
  servers: v.array(v.object({
    name: text,
    nextId: v.number(),
    ...part.entries,
    idle: maybeText,
    shared: v.optional(v.number()),
    signedOut: flag,
    neverShared: flag,
    registration: v.optional(v.object({ source: text, entry })),
  })),
  members: v.array(
    v.object({
      slug: text,
      workspaces: texts,
      folderId: maybeText,
      repositories: maybeTexts,
      hadLink: flag,
    }),
  ),
  projects: v.array(
    v.object({
      slug: text,
      stamp: maybeText,
      folders: maybeTexts,
      folderId: maybeText,
      repositories: maybeTexts,
    }),
  ),
  departed: v.optional(v.array(v.object({ folders: texts, folderId: maybeText }))),
  launches: v.array(v.object({
    workspace: text,
    profile: maybeText,
    urls: v.optional(v.array(v.object({ declared: text, url: maybeText, needs: maybeText }))),
    variables: v.optional(v.array(v.tuple([text, v.nullable(text)]))),
  })),
  excludedRoots: texts,
  consents: v.array(
    v.object({ workspace: text, server: text, signInUrl: v.nullable(text), workspaceUrl: text }),
  ),
  lastConfig: v.object({ path: maybeText, exclude_roots: texts, never_share: texts }),
  isParked: flag,
});

type StoredSignIn = v.InferOutput<typeof signIn>;
type Format2 = v.InferOutput<typeof format2>;

export function fromFormat2({ servers, isParked, ...rest }: Format2): Ledger {
  return {
    ...rest,
    servers: servers.map((record) => ({ ...record, signIns: record.signIns.map(fromStored) })),
    isStopped: isParked,
  };
}

export function toFormat2(ledger: Ledger): Format2 {
  const { members, projects, departed, excludedRoots, lastConfig } = ledger;
  const launches = ledger.launches.map((launch) => ({
    ...launch,
    urls: launch.urls?.map((it) => ({ ...it, url: storableUrl(it) })),
  }));
  const servers = ledger.servers.map((record) => {
    const { name, nextId, holdings, shared, signedOut, neverShared, registration, idle } = record;
    const signIns = record.signIns.map(toStored);
    return { name, nextId, signIns, holdings, shared, signedOut, neverShared, registration, idle };
  });
  const consents = ledger.consents.map(storableConsent);
  const settings = { launches, excludedRoots, consents, lastConfig };
  return {
    servers,
    members,
    projects,
    departed,
    ...settings,
    isParked: ledger.isStopped || undefined,
  };
}

/** A consent does not say whether its URLs have a variable's value, and they are only compared. */
function storableConsent(consent: Consent): Consent {
  return {
    ...consent,
    signInUrl: consent.signInUrl && digestOf(consent.signInUrl),
    workspaceUrl: consent.workspaceUrl && digestOf(consent.workspaceUrl),
  };
}

export function fromStored(stored: StoredSignIn): LedgerSignIn {
  const { signedOutAt: firstSuccessorId, isWithdrawn, isConfined, isDoubtful, ...rest } = stored;
  const signIn: LedgerSignIn = { ...rest, state: isWithdrawn ? WITHDRAWN : LIVE };
  if (firstSuccessorId !== undefined) signIn.state = { is: "signed-out", firstSuccessorId };
  if (isConfined) signIn.confinedBy = isDoubtful ? "doubt" : "exclusion";
  return signIn;
}

/** The keys are in a fixed order, so that a ledger that has not changed is not written again. */
export function toStored(signIn: LedgerSignIn): StoredSignIn {
  const { state, confinedBy, endpoint } = signIn;
  return {
    id: signIn.id,
    tokens: signIn.tokens,
    client: signIn.client,
    spent: signIn.spent,
    at: signIn.at,
    entry: signIn.entry,
    replaced: signIn.replaced,
    origin: signIn.origin,
    madeIn: signIn.madeIn,
    repositories: signIn.repositories,
    endpoint: endpoint && { ...endpoint, url: storableUrl(endpoint) },
    refreshedInMember: signIn.refreshedInMember,
    rotates: signIn.rotates,
    signedOutAt: state.is === "signed-out" ? state.firstSuccessorId : undefined,
    isWithdrawn: state.is === "withdrawn" || undefined,
    isConfined: confinedBy && true,
    isDoubtful: confinedBy === "doubt" || undefined,
  };
}
