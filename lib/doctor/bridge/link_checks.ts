import { approvedServers } from "../../cursor/approvals.ts";
import { slugOf, trustedPath } from "../../cursor/workspace.ts";
import { attempt } from "../../system/errors.ts";
import { isFolder } from "../../system/read.ts";
import { shellCommand } from "../../system/text.ts";
import type { Finding } from "../finding.ts";
import { BY_SYNC } from "../fixes.ts";
import { finding } from "./findings.ts";
import { linkCommandFor, type Survey } from "./survey.ts";

/** The worst thing that a sync would put right in each member's file. */
export function* checkMemberFiles({ decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  const astray = Map.groupBy(decision.withheld.filter(({ isHeld }) => isHeld), (it) => it.member);
  for (const { place: project, to } of decision.writes) {
    const { path, destination, folders, file } = project;
    if (project.gets === "nothing") {
      const message = `${folders[0]} is gone; whatever is put there next would get the sign-ins. ` +
        "If it was moved, run cursor-id bridge link in its new place";
      yield finding("link-orphaned", { path, message, ...BY_SYNC });
    } else if (astray.has(project)) {
      const reasons = astray.get(project)?.map(({ reason }) => reason).join("; ");
      const message = `a sign-in could go astray: ${reasons}`;
      yield finding("endpoint-mismatch", { path, message, ...BY_SYNC });
    } else if (destination === "file" && to === "link") {
      const message = "Cursor has replaced this link with a file, so what it saved there " +
        "reaches the other projects only at the next sync";
      yield finding("link-replaced", { path, message, ...BY_SYNC });
    } else {
      const message = file?.problem
        ? `it ${file.problem}, so Cursor cannot load it`
        : "it is missing, open to others, or does not hold the sign-ins that this project should have";
      yield finding("link-stale", { path, message, ...BY_SYNC });
    }
  }
}

export function* checkMemberFolders({ home, decision }: Survey): Iterable<Finding> {
  for (const project of decision?.members ?? []) {
    const { slug, path, folders } = project;
    const existing = [...new Set([...folders, trustedPath(home, slug) ?? []].flat())]
      .filter((dir) => slugOf(dir) === slug && isFolder(dir));
    const [, second] = existing;
    if (folders.length === 0) {
      const message = "its project's folder is unknown, so its server URLs are not being checked";
      yield finding("link-unchecked", { path, message, fix: linkCommandFor(project) });
    } else if (second) {
      const message = `${existing.join(" and ")} have one slug, so neither can be unlinked alone`;
      const move = shellCommand("mv", second, `${second}-2`);
      const fix = `${move}  # for a worktree: git worktree move`;
      yield finding("slug-collision", { path, message, fix });
    }
  }
}

export function* checkOtherLinks({ projects, decision }: Survey): Iterable<Finding> {
  for (const project of projects) {
    const { slug, path, destination, folders: [folder] } = project;
    if (destination === "linked" && !project.member) {
      const message = `Cursor never reads this link: it would name the folder ${slugOf(slug)}`;
      const removal = { fix: shellCommand("rm", path), repair: { kind: "remove", path } } as const;
      yield finding("link-misnamed", { path, message, ...removal });
    }
    if (destination !== "foreign-link") continue;
    const leads = `it leads to ${Deno.readLinkSync(path)}`;
    const fix = folder && !isFolder(folder)
      ? shellCommand("rm", path)
      : linkCommandFor(project, ...decision?.records.length ? [] : ["--allow-empty"]);
    yield attempt(() => Deno.statSync(path))
      ? finding("link-foreign", {
        path,
        fix,
        message: `${leads}, which the bridge does not manage`,
      })
      : finding("link-dangling", { path, fix, message: `${leads}, where there is nothing` });
  }
}

export function* checkApprovals({ home, decision }: Survey): Iterable<Finding> {
  if (!decision) return;
  for (const { slug, folders, contents } of decision.members) {
    for (const workspace of folders) {
      const { file: path, urls } = decision.urls.ownConfig(workspace);
      const given = [...urls.keys()].filter((server) => contents.get(server)?.signIn);
      const approved = given.length > 0 ? approvedServers(home, slug) : [];
      for (const server of given.filter((server) => !approved.includes(server))) {
        const enable = shellCommand("agent", "mcp", "enable", server);
        yield finding("server-unapproved", {
          path,
          message: `${server} is signed in, but Cursor will not use it until it is approved here`,
          fix: `${shellCommand("cd", workspace)} && ${enable}`,
        });
      }
    }
  }
}
