// The files that were observed, in the terms of the merge.
import { type AuthFile, MAX_SOURCE_BYTES } from "../cursor/auth_file.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Endpoints } from "./endpoints.ts";
import { MASTER, type Place, type World } from "./merge/types.ts";
import { type Project, readProject } from "./observe.ts";
import type { StoredLedger } from "./store/ledger_file.ts";

type Observed = "places" | "read" | "endpointAt" | "isElsewhere" | "fits" | "hasMemory";

/** For a sign-in that may be of any of several URLs. It fits none, not even the global one. */
const DISPUTED: Endpoint = { file: "" };

export function observedWorld(
  projects: Project[],
  { master, stored, endpoints }: { master?: AuthFile; stored: StoredLedger; endpoints: Endpoints },
): Pick<World, Observed> {
  const hasMemory = !!stored.text;
  const linked = projects.filter(({ member, destination }) =>
    member && (destination === "linked" || member.hadLink)
  );
  const witnesses = linked.flatMap(({ folders }) => folders).concat(stored.format1?.departed ?? []);
  const places = new Map<string, Place>([[MASTER, masterPlace(master, { linked, hasMemory })]]);
  for (const project of projects) if (!project.isIgnored) places.set(project.key, project);
  const foldersOf = (place: Place) => place.key === MASTER ? [] : (place as Project).folders;
  return {
    places,
    hasMemory,
    read(place) {
      const project = place as Project;
      if (!project.file) readProject(project, MAX_SOURCE_BYTES);
      // It may have changed since it was looked at, so the next sync must judge it.
      project.stamp = undefined;
      return project.entries;
    },
    endpointAt(place, server) {
      if (place.key !== MASTER) return endpoints.agreed(foldersOf(place), server);
      const agreed = endpoints.agreed(witnesses, server);
      // Without the ledger, one workspace must not claim an old sign-in for its own URL.
      if (!hasMemory) {
        return linked.every(({ folders }) => endpoints.agreed(folders, server))
          ? agreed
          : undefined;
      }
      return agreed ?? (witnesses.some((it) => endpoints.find(it, server)) ? DISPUTED : undefined);
    },
    isElsewhere: (place, server, made) =>
      foldersOf(place).some((folder) => endpoints.isElsewhere(folder, { server, made })),
    fits: (place, server, made) =>
      foldersOf(place).every((folder) => endpoints.fits(folder, { server, made })),
  };
}

/** A write to the master was made through one of the links, and there is no telling which. */
function masterPlace(
  master: AuthFile | undefined,
  { linked, hasMemory }: { linked: Project[]; hasMemory: boolean },
): Place {
  const suspects = hasMemory ? linked : [];
  const excluded = suspects.find(({ exclusion }) => exclusion === "user");
  return {
    key: MASTER,
    role: "master",
    gets: "shared",
    entries: master?.entries,
    modifiedAt: hasMemory ? master?.info.mtime?.getTime() ?? 0 : Infinity,
    maker: (excluded ?? (suspects.length === 1 ? suspects[0] : undefined))?.key,
    repositories: [...new Set(suspects.flatMap(({ repositories }) => repositories))],
  };
}
