import { plainName } from "../../bridge/config.ts";
import { statedRoots, underRoot } from "../../bridge/observe/exclusions.ts";
import type { Project } from "../../bridge/snapshot.ts";
import { authFilePath, projectDir } from "../../cursor/home.ts";
import { isFolder } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { BY_SYNC, editCommand, moveAwayCommand, restricting } from "../fixes.ts";
import { finding } from "./findings.ts";
import { linkCommandFor, signedInTest, type Survey } from "./survey.ts";

export function* checkSourceFiles({ home, projects, decision }: Survey): Iterable<Finding> {
  const isSignedIn = signedInTest(decision);
  for (const project of projects) {
    const { slug, path, info, problem, member, file } = project;
    if (member && file) continue;
    if (problem) {
      // Moving it away would also end the sharing of what it supplied before.
      const discard = isSignedIn(project) ? editCommand(path) : moveAwayCommand(path);
      const fix = problem.endsWith("permission denied")
        ? shellCommand("chmod", "-R", "u+rwX", projectDir(home, slug))
        : discard;
      yield finding("source-invalid", { path, message: `it ${problem}, so it is skipped`, fix });
    } else if (info?.isFile && (info.mode ?? 0) & 0o044 && isSignedIn(project)) {
      const message = "its mode lets other users read its tokens";
      yield finding("source-mode", { path, message, ...restricting(path) });
    }
  }
}

export function* checkSourceEntries({ home, decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  for (const { source, server } of decision.writeBacks) {
    yield finding("source-spent", {
      path: source.path,
      message: `its ${server} token has since been refreshed elsewhere, and using it may end the ` +
        "sign-in for all",
      ...BY_SYNC,
    });
  }

  const unsigned = new Map<Project, string[]>();
  for (const { name: server, holdings, signIns } of decision.records) {
    const shared = decision.master.contents.get(server)?.signIn;
    if (!shared) continue;
    for (const { place } of holdings.filter(({ isBare }) => isBare)) {
      const project = decision.places.get(place);
      // Where the server runs as a command, as a routed one does, Cursor needs no token for it.
      const canLink = project?.folders.every((it) =>
        isFolder(it) && !decision.urls.isCommand(it, server) &&
        decision.urls.fits(it, { server, made: shared.endpoint })
      );
      if (project && canLink) unsigned.set(project, [...unsigned.get(project) ?? [], server]);
    }
    const count = signIns.filter((it) => it.state.is === "live" && !it.confinedBy).length;
    if (count < 2) continue;
    const folder = decision.places.get(shared.madeIn ?? "")?.folders[0] ?? shared.madeIn;
    const where = folder ? `in ${folder}` : "through a link";
    yield finding("source-conflict", {
      path: shared.origin || !shared.madeIn ? home.master : authFilePath(home, shared.madeIn),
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
export function* checkExclusions({ home, bridge, decision }: Survey): Iterable<Finding> {
  if (!decision || !bridge) return;
  const { path, never_share } = bridge.config;
  const { ledger, projects } = decision.snapshot;
  for (
    const root of statedRoots(bridge.env, ledger).filter((root) => !projects.some(underRoot(root)))
  ) {
    const message = `the excluded root ${root} matches no project that has an auth file` +
      (isFolder(root) ? "" : ", and there is no such folder");
    const undo = shellCommand("cursor-id", "bridge", "sync", "--include-root", root);
    yield ledger.excludedRoots.includes(root)
      ? finding("exclusion-unmatched", { path: home.ledger, message, fix: undo })
      : finding("exclusion-unmatched", { path, message, fix: editCommand(path) });
  }
  const declared = decision.members.flatMap(({ folders }) => folders)
    .map((folder) => decision.urls.ownConfig(folder)).concat(decision.snapshot.globalServers)
    .flatMap(({ urls }) => [...urls.keys()]);
  const known = new Set([...decision.records.map(({ name }) => name), ...declared].map(plainName));
  for (const server of never_share.filter((server) => !known.has(plainName(server)))) {
    const message = `never_share names ${server}, but no project has a server of that name`;
    yield finding("exclusion-unmatched", { path, message, fix: editCommand(path) });
  }
}
