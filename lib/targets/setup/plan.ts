// Works out what `setup` would change, and changes nothing. `--dry-run` and `doctor` stop here.
import { readByteText, toByteText } from "../../system/byte_text.ts";
import { readCertificates } from "../../system/certificates.ts";
import { type Env, userHome } from "../../system/env.ts";
import { CursorIdError, usageError } from "../../system/errors.ts";
import { lstatIfExists, reading } from "../../system/read.ts";
import { asideOf, isDiverted } from "../aws/cli_cache.ts";
import { isInSessionFolder } from "../exec/folder.ts";
import { helperCommand } from "../hooks.ts";
import { formatSaved, type SavedTargets, savedTargetsPath, setupFolder } from "../saved.ts";
import { KINDS } from "../table.ts";
import { withoutBlock } from "./block.ts";
import { EDITORS } from "./editors.ts";
import { readRecord, type SetupRecord } from "./record.ts";
import { variableEdits } from "./variables.ts";
import { type Edit, joinWiring, ownFile, type Site, type Wiring } from "./wiring.ts";

const HOLDS_NOTHING = /^[\s{}]*$/;

export interface Change {
  path: string;
  action: "create" | "update" | "remove";
  /** Byte text. */
  content?: string;
  editor: Edit["editor"];
}

export interface SetupPlan extends Required<Wiring> {
  changes: Change[];
  last: SetupRecord;
}

/** Without targets, the plan undoes everything. */
export async function planSetup(env: Env, wanted?: SavedTargets): Promise<SetupPlan> {
  const last = readRecord(env);
  const wiring = joinWiring(wanted ? await wireAll(wanted, siteOf(env, last)) : []);
  const misplaced = wiring.edits.find(({ path }) => isInSessionFolder(path));
  if (misplaced) {
    throw usageError(
      `${misplaced.path} belongs to cursor-id exec, and will go when that ends`,
      "run setup outside exec",
    );
  }
  const paths = new Set([...wiring.edits, ...last.edits].map(({ path }) => path));
  const changes = [...paths].flatMap((path) => changeTo(path, wiring.edits, last) ?? []);
  return { ...wiring, changes, last };
}

function siteOf(env: Env, last: SetupRecord): Site {
  return {
    env,
    home: userHome(env),
    folder: setupFolder(env),
    helper: (tool) => helperCommand(tool, savedTargetsPath(env)),
    linesIn: (path) => editOf(path, last.edits)?.lines.map(toByteText) ?? [],
    read(path) {
      const text = readByteText(path) ?? "";
      // Here the complaint about a broken block can still name its file.
      reading(path, () => withoutBlock(text));
      return text;
    },
  };
}

async function wireAll({ source, targets: given }: SavedTargets, site: Site): Promise<Wiring[]> {
  // A CA file is copied too, as whoever can change it can stand in for the server.
  const copies: Edit[] = [];
  const targets = given.map((target) => {
    if (!target.ca_file) return target;
    const copy = ownFile(`${site.folder}/${target.name}.ca.pem`, readCertificates(target.ca_file));
    copies.push(copy);
    return { ...target, ca_file: copy.path };
  });
  const saved = ownFile(savedTargetsPath(site.env), formatSaved({ source, targets }));
  const parts: Wiring[] = [{ edits: [...copies, saved] }];
  for (const [type, { wiring }] of Object.entries(KINDS)) {
    const own = targets.filter((target) => target.type === type);
    if (wiring && own.length > 0) parts.push((await wiring()).wire(own, site));
  }
  return [...parts, { edits: variableEdits(joinWiring(parts), site) }];
}

function changeTo(path: string, edits: Edit[], last: SetupRecord): Change | undefined {
  const [next, previous] = [editOf(path, edits), editOf(path, last.edits)];
  const { editor } = next ?? previous!;
  if (editor === "aws-cache") {
    // The helper makes this link, so all that setup does is take it away.
    const action = lstatIfExists(asideOf(path)) ? "update" : isDiverted(path) && "remove";
    return action && !next ? { path, action, editor } : undefined;
  }
  const current = readByteText(path);
  if (current === undefined && !next) return undefined;
  if (current === undefined && lstatIfExists(path)) {
    throw new CursorIdError("usage", `${path} is a link to nothing`, {
      hint: "create the file that it points to, or remove the link",
    });
  }
  const lines = {
    written: previous?.lines.map(toByteText) ?? [],
    wanted: next?.lines.map(toByteText),
  };
  let content = reading(path, () => EDITORS[editor](current, lines));
  // A link in place of a file that we created is the user's, and so is what it leads to.
  const isOurs = last.created.includes(path) && !lstatIfExists(path)?.isSymlink;
  if (!next && isOurs && HOLDS_NOTHING.test(content ?? "")) content = undefined;
  if (content === current) return undefined;
  const action = current === undefined ? "create" : content === undefined ? "remove" : "update";
  return { path, action, content, editor };
}

function editOf(path: string, edits: Edit[]): Edit | undefined {
  return edits.find((edit) => edit.path === path);
}
