// Cursor names a project after its path, so one that is moved starts again with no sign-ins.
import { linkCommand } from "../../bridge/decide/linking.ts";
import { findWorkspace, folderIdOf } from "../../cursor/workspace.ts";
import { attempt } from "../../system/errors.ts";
import { dirname, resolveFrom } from "../../system/paths.ts";
import { entriesIn, isFolder } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { finding } from "./findings.ts";
import { signedInTest, type Survey } from "./survey.ts";

export function* checkMoves({ decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  const { projects, ledger } = decision.snapshot;
  const isSignedIn = signedInTest(decision);
  const signedIn = projects.filter((project) => project.member || isSignedIn(project));
  const lost = new Map<string | undefined, string>();
  for (const { folders: [folder], folderId } of [...ledger.departed ?? [], ...signedIn]) {
    if (folder && folderId && !isFolder(folder)) lost.set(folderId, folder);
  }
  if (lost.size === 0) return;

  // A folder is looked for beside where it was, among Cursor's projects, and where doctor runs.
  const candidates = new Set([
    ...[...new Set([...lost.values()].map(dirname))].flatMap(foldersIn),
    ...projects.flatMap(({ folders }) => folders),
    ...attempt(() => [findWorkspace(".").path]) ?? [],
  ]);
  for (const { folders } of signedIn) folders.forEach((folder) => candidates.delete(folder));
  for (const path of candidates) {
    const before = lost.get(folderIdOf(path));
    if (!before) continue;
    const steps = [linkCommand(path, "--adopt")];
    if (isFolder(`${path}/.git/worktrees`)) {
      steps.unshift(shellCommand("git", "-C", path, "worktree", "repair"));
    }
    const message = `${before} was moved here, and its sign-ins did not come along`;
    yield finding("project-moved", { path, message, fix: steps.join(" && ") });
  }
}

function foldersIn(parent: string): string[] {
  return entriesIn(parent)
    .filter(({ isDirectory }) => isDirectory).map(({ name }) => resolveFrom(parent, name));
}
