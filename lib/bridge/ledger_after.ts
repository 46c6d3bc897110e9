import { MASTER } from "./merge/types.ts";
import type { Project } from "./observe.ts";
import type { Plan } from "./plan.ts";
import { pack } from "./store/idle.ts";
import type { Ledger, Member, ProjectRecord, ServerRecord } from "./store/ledger.ts";
import { remember, type SyncProgress } from "./store/remember.ts";

/** The ledger to save when a plan has been carried out this far. */
export function ledgerAfter(plan: Plan, progress: SyncProgress): Ledger {
  const servers = remember(plan, plan.world, progress);
  const members = membersAfter(plan, progress);
  const inUse = sourcesInUse(plan, servers);
  const idle = new Set<string>();
  const projects: ProjectRecord[] = [];
  for (const project of plan.projects) {
    const { key: slug, folders, repositories, exclusion } = project;
    const stamp = exclusion || inUse.has(slug) ? undefined : project.stamp;
    if (stamp) idle.add(slug);
    if (members.has(project) || project.isGone) continue;
    if (folders.length > 0) projects.push({ slug, stamp, folders, repositories });
    else if (stamp) projects.push({ slug, stamp });
  }
  return {
    ...plan.ledger,
    servers: servers.map((record) => pack(record, idle)),
    members: [...members.values()],
    projects,
  };
}

/** A project joins or leaves with the write to its file. */
function membersAfter(plan: Plan, { settled, unsure }: SyncProgress): Map<Project, Member> {
  const writes = new Map(plan.writes.map(({ project, to }) => [project, to]));
  const members = new Map<Project, Member>();
  for (const project of plan.members) {
    const { key: slug, gets, member, role, destination, folders: workspaces, repositories } =
      project;
    const written = settled.has(slug) ? writes.get(project) : undefined;
    const isDone = written || !writes.has(project);
    const isMember = gets === "shared"
      ? member || isDone || (unsure && role === "member")
      : !isDone || (project.isGone && project.isUnreadable);
    const hadLink = written ? written === "link" : destination === "linked";
    if (isMember) {
      members.set(project, { slug, workspaces, repositories, hadLink: hadLink || undefined });
    }
  }
  return members;
}

/** The sources whose next change matters to another file. They are read at each sync, and watched. */
export function sourcesInUse(plan: Plan, servers: ServerRecord[]): Set<string> {
  const inUse = new Set(
    plan.projects.filter(({ isNearMember }) => isNearMember).map(({ key }) => key),
  );
  for (const { signIns, holdings, shared, registration } of servers) {
    const holdersOf = Map.groupBy(holdings.filter(({ tokens }) => tokens), ({ ids }) => ids[0]);
    for (const { id, entry, repositories } of signIns) {
      const holders = holdersOf.get(id)?.map(({ place }) => plan.world.places.get(place)!) ?? [];
      // A copy by hand stands for a sign-in of another repository, whose worktrees may be members.
      const isCopied = holders.length > 1 ||
        repositories?.some((it) => !holders[0]?.repositories.includes(it));
      if (entry || id === shared || isCopied) { for (const { key } of holders) inUse.add(key); }
    }
    if (registration) inUse.add(registration.source);
  }
  inUse.delete(MASTER);
  return inUse;
}
