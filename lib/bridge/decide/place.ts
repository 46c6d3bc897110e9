// The auth files, each with the part that it plays in this request.
import { type BridgeRequest, isLeaving } from "../request.ts";
import type { Project, Snapshot } from "../snapshot.ts";
import { MASTER } from "../store/ledger.ts";

/** An auth file: a source's, a member's or the master. */
export interface Place extends Project {
  /** How its entries are read. A file that is being adopted is read one last time as a source's. */
  role: "source" | "member" | "master";
  /** What the bridge puts there. A member that leaves keeps its own sign-ins, unless it is gone. */
  gets?: "shared" | "own" | "nothing";
  /** Whether this request links it. */
  isJoining?: boolean;
  modifiedAt: number;
  /** The project that a sign-in found here was made in, if that can be told. */
  maker?: string;
}

/** `joining` has the slugs that are to become, or stay, members. */
export function placesOf(
  snapshot: Snapshot,
  { request, joining }: { request: BridgeRequest; joining: Set<string> },
): Map<string, Place> {
  const places = new Map([[MASTER, masterPlace(snapshot)]]);
  for (const project of snapshot.projects) {
    const { slug, member, destination, info } = project;
    const modifiedAt = info?.mtime?.getTime() ?? 0;
    const place: Place = { ...project, role: "source", maker: slug, modifiedAt };
    if (member || joining.has(slug)) {
      place.isJoining = joining.has(slug);
      if (member || destination !== "file") place.role = "member";
      if (member?.isGone) place.gets = "nothing";
      else place.gets = isLeaving(request, slug) ? "own" : "shared";
    } else if (destination === "absent" || info?.isSymlink) continue;
    places.set(slug, place);
  }
  return places;
}

/** The members that may have saved to the master since the last sync. */
export function linkedMembers({ projects }: Snapshot): Project[] {
  return projects.filter(({ member, destination }) =>
    member && (destination === "linked" || member.hadLink)
  );
}

/** A save to the master was made through one of the links, and there is no telling which. */
function masterPlace(snapshot: Snapshot): Place {
  const { home, master, ledgerFile } = snapshot;
  const suspects = ledgerFile.text ? linkedMembers(snapshot) : [];
  const excluded = suspects.find(({ exclusion }) => exclusion === "user");
  return {
    slug: MASTER,
    role: "master",
    gets: "shared",
    path: home.master,
    destination: master ? "file" : "absent",
    info: master?.info,
    file: master,
    entries: master?.entries,
    // Without a ledger the master wins, because that is where refreshes land.
    modifiedAt: ledgerFile.text ? master?.info.mtime?.getTime() ?? 0 : Infinity,
    maker: (excluded ?? (suspects.length === 1 ? suspects[0] : undefined))?.slug,
    folders: [],
    repositories: [...new Set(suspects.flatMap(({ repositories }) => repositories))],
  };
}

/** Among files of one age, the first path counts as the newest. */
export function oldestFirst(a: Place, b: Place): number {
  return a.modifiedAt - b.modifiedAt || (`${a.slug}/` < `${b.slug}/` ? 1 : -1);
}
