import { authFilePath, projectDir } from "../../cursor/home.ts";
import { underRoot } from "../../bridge/exclusions.ts";
import { plainName } from "../../bridge/config.ts";
import { MASTER } from "../../bridge/merge/types.ts";
import type { Project } from "../../bridge/observe.ts";
import { isFolder } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { BY_SYNC, editCommand, moveAwayCommand, restricting } from "../fixes.ts";
import { finding } from "./findings.ts";
import { linkCommandFor, type Survey } from "./survey.ts";

export function* checkSourceFiles({ home, projects, plan }: Survey): Iterable<Finding> {
  const holders = new Set<string>();
  for (const { holdings } of plan?.records ?? []) {
    for (const { place, tokens } of holdings) if (tokens) holders.add(place);
  }
  for (const { key, path, info, problem, entries = [], isIgnored, member, file } of projects) {
    if (isIgnored || (member && file)) continue;
    if (problem) {
      // Moving it away would also end the sharing of what it supplied before.
      const discard = holders.has(key) ? editCommand(path) : moveAwayCommand(path);
      const fix = problem.endsWith("permission denied")
        ? shellCommand("chmod", "-R", "u+rwX", projectDir(home, key))
        : discard;
      yield finding("source-invalid", { path, message: `it ${problem}, so it is skipped`, fix });
    } else if (info?.isFile && info.mode! & 0o044) {
      if (!holders.has(key) && ![...entries].some(([, { tokens }]) => tokens)) continue;
      const message = "its mode lets other users read its tokens";
      yield finding("source-mode", { path, message, ...restricting(path) });
    }
  }
}

export function* checkSourceEntries({ home, plan }: Survey): Iterable<Finding> {
  if (!plan) return;
  for (const { slug, server } of plan.writeBacks) {
    yield finding("source-spent", {
      path: authFilePath(home, slug),
      message: `its ${server} token has since been refreshed elsewhere, and using it may end the ` +
        "sign-in for all",
      ...BY_SYNC,
    });
  }

  const unsigned = new Map<Project, string[]>();
  for (const { name: server, holdings, signIns } of plan.records) {
    const shared = plan.gifts.get(MASTER)!.get(server)?.signIn;
    if (!shared) continue;
    for (const { place } of holdings.filter(({ isBare }) => isBare)) {
      const project = plan.world.places.get(place) as Project;
      const canLink = project.folders.every(isFolder) &&
        plan.world.fits(project, server, shared.endpoint);
      if (canLink) unsigned.set(project, [...unsigned.get(project) ?? [], server]);
    }
    const count = signIns.filter((it) =>
      !(it.signedOutAt || it.isWithdrawn || it.isConfined)
    ).length;
    if (count < 2) continue;
    const where = shared.madeIn ? `in ${shared.madeIn}` : "through a link";
    yield finding("source-conflict", {
      path: shared.origin ? home.master : authFilePath(home, shared.madeIn!),
      message: `there are ${count} sign-ins to ${server}; the shared one was made ${where}. ` +
        "A linked project gets its own repository's first",
      fix: `${shellCommand("agent", "mcp", "login", server)}  # only to share another`,
    });
  }
  for (const [project, servers] of unsigned) {
    yield finding("source-unsigned", {
      path: project.path,
      message: `this project is not signed in to ${servers.join(", ")}, which a link would supply`,
      fix: linkCommandFor(project, "--adopt"),
    });
  }
}

/** An exclusion that matches nothing may be mistyped, and so protect nothing. */
export function* checkExclusions({ home, bridge, plan }: Survey): Iterable<Finding> {
  if (!plan) return;
  const { path, never_share } = bridge!.config;
  for (const root of plan.roots.filter((root) => !plan.projects.some(underRoot(root)))) {
    const message = `the excluded root ${root} matches no project that has an auth file` +
      (isFolder(root) ? "" : ", and there is no such folder");
    const undo = shellCommand("cursor-id", "bridge", "sync", "--include-root", root);
    yield plan.ledger.excludedRoots.includes(root)
      ? finding("exclusion-unmatched", { path: home.ledger, message, fix: undo })
      : finding("exclusion-unmatched", { path, message, fix: editCommand(path) });
  }
  const declared = plan.members.flatMap(({ folders }) => folders)
    .map((folder) => plan.endpoints.ownConfig(folder)).concat(plan.endpoints.global)
    .flatMap(({ urls }) => [...urls.keys()]);
  const known = new Set([...plan.records.map(({ name }) => name), ...declared].map(plainName));
  for (const server of never_share.filter((server) => !known.has(plainName(server)))) {
    const message = `never_share names ${server}, but no project has a server of that name`;
    yield finding("exclusion-unmatched", { path, message, fix: editCommand(path) });
  }
}
