import { Lexer, parse } from "yaml";
import { fromByteText } from "../../system/byte_text.ts";
import { usageError } from "../../system/errors.ts";
import { tooLarge } from "../../system/read.ts";
import { MIB } from "../../system/text.ts";
import type { KubernetesTarget } from "../../targets/kubernetes/settings.ts";
import {
  conflict,
  type Machine,
  type NonEmpty,
  ownFile,
  type SetupEdit,
  type Wiring,
} from "../setup/wiring.ts";
import { kubeconfig } from "./kubeconfig.ts";

/** Enough for some hundreds of clusters with their certificates. */
const MAX_BYTES = 4 * MIB;
/** The parser keeps some hundreds of bytes for each word, space and mark. */
const MAX_TOKENS = 200_000;

/**
 * A kubeconfig of our own, last in KUBECONFIG. kubectl joins the files and lets the first one win,
 * so the user's current context stays the default and their file needs no edit.
 */
export function wire(targets: NonEmpty<KubernetesTarget>, machine: Machine): Wiring {
  const ours = ownFile(`${machine.folder}/kubeconfig`, kubeconfig(targets));
  const usual = `${machine.home}/.kube/config`;
  const paths = (machine.env("KUBECONFIG") ?? usual).split(":");
  for (const path of paths.filter((path) => path && path !== ours.path)) {
    const taken = contextNames(path, machine.read(path));
    const name = targets.find(({ name }) => taken.includes(name))?.name;
    if (name) throw conflict(`kubectl already has a context named ${name}, in ${path}`);
  }
  // kubectl saves the user's changes in the first file that exists, which must not be ours. A shell
  // may have a KUBECONFIG that names only missing files, so a spare one comes just before ours.
  const spare = `${machine.folder}/your-kubeconfig`;
  const empty = (path: string): SetupEdit => ({ path, editor: "placeholder", lines: [] });
  const value = `${spare}:${ours.path}`;
  return {
    edits: [ours, empty(usual), empty(spare)],
    variables: [{ name: "KUBECONFIG", value, list: { separator: ":", start: usual } }],
  };
}

function contextNames(path: string, text: string): unknown[] {
  if (text.length > MAX_BYTES) throw usageError(`${path} ${tooLarge(MAX_BYTES).message}`);
  let tokens = 0;
  for (const _ of new Lexer().lex(text)) {
    if (++tokens > MAX_TOKENS) {
      throw usageError(`${path} is larger than the limit of ${MAX_TOKENS} YAML tokens`);
    }
  }
  try {
    const config = parse(fromByteText(text), { logLevel: "error", uniqueKeys: false });
    return (config?.contexts ?? []).map((context: { name: unknown }) => context.name);
  } catch {
    // The parser's own message quotes the file, which may hold a token.
    throw usageError(`${path} is not a kubeconfig`, "see why with: kubectl config view");
  }
}
