// What each project's folder in the Cursor home holds now.
import { MAX_MASTER_BYTES, MAX_SOURCE_BYTES, readAuthFile } from "../../cursor/auth_file.ts";
import { FolderSearch } from "../../cursor/folder_search.ts";
import { authFilePath, projectDir } from "../../cursor/home.ts";
import { listProjects } from "../../cursor/projects.ts";
import { folderIdOf, repositoryOf, slugOf, trustedPath } from "../../cursor/workspace.ts";
import { attempt } from "../../system/errors.ts";
import { dirname } from "../../system/paths.ts";
import { complaintOf, lstatIfExists } from "../../system/read.ts";
import { markName } from "../decide/marks.ts";
import type { BridgeHome } from "../home.ts";
import type { BridgeRequest } from "../request.ts";
import type { Exclusion, Project } from "../snapshot.ts";
import type { Ledger, Member, ProjectRecord } from "../store/ledger.ts";
import { destinationAt } from "./destination.ts";
import type { Whereabouts } from "./exclusions.ts";

/**
 * A quick look leaves the idle sources out if none has changed, and a full one reads them all. A
 * survey lists them with what the ledger says that they hold, and its decision is never applied.
 */
export type Look = "quick" | "survey" | "full";

interface ProjectOptions {
  ledger: Ledger;
  request: BridgeRequest;
  userHome: string;
  exclusionOf(project: Whereabouts): Exclusion | undefined;
  /** Without this, a source gives only the refreshes and sign-outs of what is in use. */
  takesNews: boolean;
  look: Look;
}

export function observeProjects(
  home: BridgeHome,
  options: ProjectOptions,
): { projects: Project[]; idle: ProjectRecord[] } {
  const { ledger, request, exclusionOf } = options;
  const members = new Map(ledger.members.map((member) => [member.slug, member]));
  const records = new Map(ledger.projects.map((record) => [record.slug, record]));
  const asked = Map.groupBy(request.kind === "link" ? request.workspaces : [], (it) => it.slug);
  const hasNewcomer = [...asked.keys()].some((slug) => !members.has(slug));
  const unlinksAll = request.kind === "unlink" && request.slugs === "all";
  const listed = new Set(listProjects(home));
  const search = new FolderSearch(options.userHome);
  function locate(slug: string): string[] {
    const noted = trustedPath(home, slug);
    return noted ? [noted] : search.find(slug);
  }

  const [receivers, sources]: [Project[], Project[]] = [[], []];
  for (const slug of new Set([...listed, ...members.keys(), ...asked.keys()])) {
    const project = inspect(home, slug, listed.has(slug));
    // A link made by hand counts too, unless it is in a folder that Cursor would never look in.
    const isLinkedByHand = project.destination === "linked" &&
      (slugOf(slug) === slug || unlinksAll);
    const member = members.get(slug) ?? (isLinkedByHand ? { slug, workspaces: [] } : undefined);
    if (member || asked.has(slug)) {
      const named = asked.get(slug)?.map(({ path }) => path) ?? [];
      const known = [...new Set([...member?.workspaces ?? [], ...named])];
      placeMember(project, member, known.length > 0 ? known : locate(slug));
      receivers.push(project);
    } else if (project.destination !== "absent") {
      const record = records.get(slug);
      if (!isUnchanged(project, record)) placeSource(project, record, locate(slug));
      // A folder that could not be found before matters again only to a newcomer.
      else placeSource(project, record, hasNewcomer && !record?.folders ? search.find(slug) : []);
      sources.push(project);
    } else continue;
    project.exclusion = exclusionOf(project);
  }

  addFormerRepositories(receivers, ledger);
  const repositories = new Set(receivers.flatMap((project) => project.repositories));
  function isIdle(project: Project): boolean {
    const record = records.get(project.slug);
    return isUnchanged(project, record) && !project.exclusion &&
      project.folders.length === (record?.folders?.length ?? 0) &&
      !project.repositories.some((it) => repositories.has(it));
  }
  // What the ledger knows of idle sources is packed together, so it is all of them or none.
  const idle = ledger.projects.filter(({ stamp }) => stamp);
  const active = sources.filter((project) => !isIdle(project));
  const skipsIdle = options.look !== "full" && sources.length - active.length === idle.length;

  const held = heldNames(ledger);
  const toRead = skipsIdle ? active : sources;
  for (const project of receivers) if (project.destination === "file") read(project);
  for (const project of toRead) {
    readSource(project, { ...options, record: records.get(project.slug), held });
  }
  const projects = [...receivers, ...options.look === "survey" ? sources : toRead].sort((a, b) =>
    a.slug < b.slug ? -1 : 1
  );
  return { projects, idle: skipsIdle ? idle : [] };
}

function inspect(home: BridgeHome, slug: string, isRealFolder: boolean): Project {
  const path = authFilePath(home, slug);
  const project: Project = { slug, folders: [], repositories: [], path, destination: "special" };
  try {
    // Nothing is read or written through a project folder that is a link.
    if (!isRealFolder && lstatIfExists(projectDir(home, slug))) return project;
    const info = project.info = lstatIfExists(path);
    project.destination = destinationAt(home, project);
    project.stamp = info &&
      `${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()} ${info.ino}`;
  } catch (error) {
    project.problem = complaintOf(error);
  }
  return project;
}

function isUnchanged({ stamp }: Project, record: ProjectRecord | undefined): boolean {
  return !!stamp && stamp === record?.stamp;
}

function placeMember(project: Project, member: Member | undefined, folders: string[]): void {
  const present = folders.filter((folder) => !isMissing(folder));
  const isGone = folders.length > 0 && present.length === 0;
  project.member = member && { ...member, isGone };
  project.folders = isGone ? folders : present;
  project.repositories = repositoriesOf(project.folders, member?.repositories);
  project.folderId = folderIdOf(present[0]) ?? member?.folderId;
}

/** Gives a source the folders that were found, or if it has since been deleted, those on record. */
function placeSource(project: Project, record: ProjectRecord | undefined, found: string[]): void {
  const isNews = record?.folders ? found.some((folder) => !isMissing(folder)) : found.length > 0;
  project.folders = isNews ? found : record?.folders ?? [];
  project.repositories = repositoriesOf(isNews ? found : [], record?.repositories);
  project.folderId = isNews ? folderIdOf(found[0]) : record?.folderId;
}

/** A worktree that is being deleted loses its `.git` file, and must stay excluded all the same. */
function repositoriesOf(folders: string[], recorded: string[] | undefined): string[] {
  const found = folders.map(repositoryOf);
  return recorded && found.every((it, i) => it === folders[i]) ? recorded : found;
}

/** A repository that has been moved keeps its accounts, which are on record under its old path. */
function addFormerRepositories(members: Project[], ledger: Ledger): void {
  const linked = ledger.members.map(({ workspaces, folderId }) => ({
    folders: workspaces,
    folderId,
  }));
  const known = [...ledger.projects, ...ledger.departed ?? [], ...linked];
  const byId = Map.groupBy(known.filter(({ folderId }) => folderId), ({ folderId }) => folderId);
  for (const member of members) {
    const former = member.repositories.filter((it) => it.endsWith("/.git"))
      .flatMap((it) => byId.get(folderIdOf(dirname(it))) ?? [])
      .flatMap(({ folders = [] }) => folders.slice(0, 1).map((folder) => `${folder}/.git`));
    member.repositories = [...new Set([...member.repositories, ...former])];
  }
}

function readSource(
  project: Project,
  { takesNews, record, held }: {
    takesNews: boolean;
    record?: ProjectRecord;
    held: Map<string, Set<string>>;
  },
): void {
  const names = held.get(project.slug);
  // An excluded project is followed only for the sake of what it has shared before.
  if (project.info?.isSymlink || (project.exclusion && !record?.stamp && !names)) {
    project.stamp = project.problem = undefined;
  } else if (takesNews || isUnchanged(project, record)) read(project);
  else {
    if (names && !record?.stamp) read(project);
    project.entries &&= new Map([...project.entries].filter(([name]) => names?.has(name)));
    // The next sync must still see that the file has changed.
    project.stamp = record?.stamp;
  }
}

function read(project: Project): void {
  const { path, info, member } = project;
  const maxBytes = member ? MAX_MASTER_BYTES : MAX_SOURCE_BYTES;
  try {
    if (info) project.file = readAuthFile(path, { info, maxBytes });
    project.entries = project.file?.entries;
    if (!project.entries) project.problem ??= project.file?.problem;
  } catch (error) {
    project.problem = complaintOf(error);
  }
  if (!project.entries) project.stamp = undefined;
}

/** A folder that merely cannot be entered is not gone. */
function isMissing(folder: string): boolean {
  return attempt(() => !lstatIfExists(folder)) ?? false;
}

/** The names under which each project that is not idle holds a sign-in or a mark. */
function heldNames({ servers }: Ledger): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const { name, holdings } of servers) {
    for (const { place, tokens, switchedAt } of holdings) {
      const held = names.get(place) ?? new Set<string>();
      if (tokens) names.set(place, held.add(name));
      if (switchedAt) names.set(place, held.add(markName(name)));
    }
  }
  return names;
}
