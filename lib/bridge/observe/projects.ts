// Step one of a sync: what each project's folder in the Cursor home holds now.
import {
  type AuthFile,
  MAX_MASTER_BYTES,
  MAX_SOURCE_BYTES,
  readAuthFile,
} from "../cursor/auth_file.ts";
import { FolderSearch } from "../cursor/folder_search.ts";
import { authFilePath, projectDir } from "../cursor/home.ts";
import { listProjects } from "../cursor/projects.ts";
import { repositoryOf, slugOf, trustedPath, type Workspace } from "../cursor/workspace.ts";
import { attempt } from "../system/errors.ts";
import { complaintOf, lstatIfExists } from "../system/read.ts";
import { type Destination, destinationAt } from "./destination.ts";
import type { Whereabouts } from "./exclusions.ts";
import type { BridgeHome } from "./home.ts";
import type { Place } from "./merge/types.ts";
import type { Ledger, Member, ProjectRecord } from "./store/ledger.ts";

export interface Project extends Place, Whereabouts {
  /** Its auth file's path, and what is there. */
  path: string;
  destination: Destination;
  info?: Deno.FileInfo;
  /** Absent unless it was read. */
  file?: AuthFile;
  /** Why the file cannot be used just now. */
  problem?: string;
  /** Set while the ledger's record of the file is up to date. */
  stamp?: string;
  /** Its file could not be read at all, and so may hold a refresh that has not been collected. */
  isUnreadable?: boolean;
  /** A source that nothing depended on, and that is just as the ledger has it. */
  isIdle?: boolean;
  /** A source in the same repository as a member. */
  isNearMember?: boolean;
  member?: Member;
  isJoining?: boolean;
  /** A member whose folder has been deleted. */
  isGone?: boolean;
  /** An excluded project that the merge does not get to see. */
  isIgnored?: boolean;
}

export interface ObserveOptions {
  ledger: Ledger;
  userHome: string;
  exclusionOf(project: Whereabouts): Place["exclusion"];
  /** The workspace that is to become, or stay, a member. */
  joining?: Workspace;
  /** The members that are to stop being one. */
  leaving?: "all" | string;
  /** From any other source, only the refreshes and sign-outs of what is in use are taken. */
  takesNewsFrom(slug: string): boolean;
}

export function observeProjects(home: BridgeHome, options: ObserveOptions): Project[] {
  const { ledger, joining, exclusionOf } = options;
  const members = new Map(ledger.members.map((member) => [member.slug, member]));
  const records = new Map(ledger.projects.map((record) => [record.slug, record]));
  const search = new FolderSearch(options.userHome);
  const listed = new Set(listProjects(home));
  const hasNewcomer = joining && !members.has(joining.slug);
  const held = heldNames(ledger);
  const projects: Project[] = [];
  for (const slug of new Set([...listed, ...members.keys(), ...joining ? [joining.slug] : []])) {
    const project = inspect(home, slug, listed.has(slug));
    project.member = members.get(slug);
    // A link made by hand counts too, unless it is in a folder that Cursor would never look in.
    if (project.destination === "linked" && (slugOf(slug) === slug || options.leaving === "all")) {
      project.member ??= { slug, workspaces: [] };
    }
    if (project.member || slug === joining?.slug) {
      observeMember(project, { ...options, locate: () => locate(home, slug, search) });
    } else if (project.destination === "absent") continue;
    else {
      const record = records.get(slug);
      project.stamp = stampOf(project.info);
      const isUnchanged = !!record?.stamp && record.stamp === project.stamp;
      // A folder that could not be found before matters again only to a newcomer.
      if (isUnchanged && (record.folders || !hasNewcomer)) recall(project, record);
      else recall(project, record, isUnchanged ? search.find(slug) : locate(home, slug, search));
      project.exclusion = exclusionOf(project);
      // An excluded project is followed only for the sake of what it has shared before.
      project.isIgnored = project.info?.isSymlink ||
        (!!project.exclusion && !record?.stamp && !held.has(slug));
      project.isIdle = isUnchanged && !project.exclusion &&
        project.folders.length === (record.folders?.length ?? 0);
      if (project.isIgnored) project.stamp = undefined;
      else if (options.takesNewsFrom(slug)) {
        if (!project.isIdle) readProject(project, MAX_SOURCE_BYTES);
      } else if (!project.isIdle) collectOnly(project, { record, held: held.get(slug) });
    }
    projects.push(project);
  }
  const repositories = new Set(projects.filter((it) => it.gets).flatMap((it) => it.repositories));
  for (const project of projects) {
    if (project.gets || project.isIgnored) continue;
    project.isNearMember = project.repositories.some((it) => repositories.has(it));
  }
  return projects;
}

function inspect(home: BridgeHome, slug: string, isRealFolder: boolean): Project {
  const path = authFilePath(home, slug);
  const project: Project = {
    key: slug,
    maker: slug,
    role: "source",
    modifiedAt: 0,
    folders: [],
    repositories: [],
    path,
    destination: "special",
  };
  try {
    // Nothing is read or written through a project folder that is a link.
    if (!isRealFolder && lstatIfExists(projectDir(home, slug))) return project;
    project.info = lstatIfExists(path);
    project.destination = destinationAt(home, project);
    project.modifiedAt = project.info?.mtime?.getTime() ?? 0;
  } catch (error) {
    project.problem = complaintOf(error);
    project.isUnusable = project.isUnreadable = true;
  }
  return project;
}

function stampOf(info: Deno.FileInfo | undefined): string | undefined {
  return info && `${info.size} ${info.mtime?.getTime()} ${info.ctime?.getTime()} ${info.ino}`;
}

function locate(home: BridgeHome, slug: string, search: FolderSearch): string[] {
  const noted = trustedPath(home, slug);
  return noted ? [noted] : search.find(slug);
}

/** Gives a project the folders that were found, or if it has since been deleted, those on record. */
function recall(project: Project, record: ProjectRecord | undefined, found: string[] = []): void {
  const isNews = record?.folders ? found.some((folder) => !isMissing(folder)) : found.length > 0;
  project.folders = isNews ? found : record?.folders ?? [];
  project.repositories = repositoriesOf(isNews ? found : [], record?.repositories);
}

/** A worktree that is being deleted loses its `.git` file, and must stay excluded all the same. */
function repositoriesOf(folders: string[], recorded: string[] | undefined): string[] {
  const found = folders.map(repositoryOf);
  return recorded && found.every((it, i) => it === folders[i]) ? recorded : found;
}

/** Takes from a source only what has become of the sign-ins that are in use. */
function collectOnly(
  project: Project,
  { record, held }: { record?: ProjectRecord; held?: Set<string> },
): void {
  if (held && !record?.stamp) readProject(project, MAX_SOURCE_BYTES);
  project.entries &&= new Map([...project.entries].filter(([name]) => held!.has(name)));
  project.isUnusable = !project.entries;
  project.stamp = record?.stamp;
}

function observeMember(
  project: Project,
  { joining, leaving, exclusionOf, locate }: ObserveOptions & { locate(): string[] },
): void {
  const { key, member, destination } = project;
  const isJoining = key === joining?.slug;
  project.isJoining = isJoining;
  const known = [...new Set([...member?.workspaces ?? [], ...isJoining ? [joining.path] : []])];
  const all = known.length > 0 ? known : locate();
  const present = all.filter((folder) => !isMissing(folder));
  project.isGone = all.length > 0 && present.length === 0;
  project.folders = project.isGone ? all : present;
  project.repositories = repositoriesOf(project.folders, member?.repositories);
  project.exclusion = exclusionOf(project);
  // A file that is being adopted is read one last time as a source's.
  if (member || destination !== "file") project.role = "member";
  project.gets = leaving === "all" || leaving === key ? "own" : "shared";
  if (project.isGone) project.gets = "nothing";
  if (destination === "file") readProject(project, member ? MAX_MASTER_BYTES : MAX_SOURCE_BYTES);
}

export function readProject(project: Project, maxBytes: number): void {
  try {
    if (project.info) project.file = readAuthFile(project.path, { info: project.info, maxBytes });
    project.entries = project.file?.entries;
    if (!project.entries) project.problem ??= project.file?.problem;
  } catch (error) {
    project.problem = complaintOf(error);
  }
  project.isUnreadable = !!project.problem && !project.file;
  project.isUnusable = !project.entries;
  if (project.isUnusable) project.stamp = undefined;
}

/** A folder that merely cannot be entered is not gone. */
function isMissing(folder: string): boolean {
  return attempt(() => !lstatIfExists(folder)) ?? false;
}

/** The names under which each place that is not idle holds a sign-in. */
function heldNames({ servers }: Ledger): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const { name, holdings } of servers) {
    for (const { place, tokens } of holdings) {
      if (tokens) names.set(place, (names.get(place) ?? new Set<string>()).add(name));
    }
  }
  return names;
}
