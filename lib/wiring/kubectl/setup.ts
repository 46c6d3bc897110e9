import { fromByteText } from "../../system/byte_text.ts";
import { absolutePath } from "../../system/paths.ts";
import { isFile, reading } from "../../system/read.ts";
import { asText } from "../../system/user_file.ts";
import type { KubernetesTarget } from "../../targets/kubernetes/settings.ts";
import { contentEditor } from "../setup/content_editor.ts";
import {
  conflict,
  type EditedFile,
  type Editor,
  type Machine,
  type NonEmpty,
  ownFile,
  type Wiring,
} from "../setup/wiring.ts";
import { kubeconfig } from "./kubeconfig.ts";
import { parseUserConfig, withCurrentContext } from "./user_config.ts";

/**
 * A kubeconfig of our own, last in KUBECONFIG. Of the files' current contexts, kubectl takes the
 * first, and the Python and Node clients take the last. So ours has none, and the default goes in
 * the user's first file, where `kubectl config use-context` will also put a later choice.
 */
export function wire(targets: NonEmpty<KubernetesTarget>, machine: Machine): Wiring {
  const ours = ownFile(`${machine.folder}/kubeconfig`, kubeconfig(targets));
  const names = targets.map(({ name }) => name);
  const { usual, listed, spare } = userFiles(machine);
  const chosenIn: string[] = [];
  for (const path of listed) {
    const text = fromByteText(machine.read(path));
    const { contexts, currentContext } = reading(path, () => parseUserConfig(text));
    const taken = names.find((name) => contexts.includes(name));
    if (taken) throw conflict(`kubectl already has a context named ${taken}, in ${path}`);
    if (currentContext) chosenIn.push(path);
  }
  // A shell that lacks this one's KUBECONFIG reads the usual file.
  const first = chosenIn[0] ?? listed.find((path) => path === usual || isFile(path));
  const withDefault = [...first ? [first] : [], ...listed.includes(usual) ? [] : [usual]];
  const value = `${spare.path}:${ours.path}`;
  return {
    edits: [
      ours,
      ...withDefault.map((path) => ({ path, editor: "kubectl", lines: names })),
      { ...spare, lines: [] },
    ],
    variables: [{ name: "KUBECONFIG", value, list: { separator: ":", start: usual } }],
  };
}

export const edit: Editor = contentEditor((current, lines) =>
  asText((text) => withCurrentContext(text, lines))(current)
);

export function editedFiles(machine: Machine): EditedFile[] {
  const { usual, listed, spare } = userFiles(machine);
  return [spare, ...[usual, ...listed].map((path) => ({ path, editor: "kubectl" }))];
}

function userFiles(
  { env, home, folder }: Machine,
): { usual: string; listed: string[]; spare: EditedFile } {
  const usual = `${home}/.kube/config`;
  const listed = (env("KUBECONFIG") ?? usual).split(":")
    .filter((path) => path && !path.startsWith(`${folder}/`)).map(absolutePath);
  // kubectl saves the user's changes in the first file that exists, which must not be ours. A shell
  // may have a KUBECONFIG that names only missing files, so a spare one comes just before ours.
  return { usual, listed, spare: { path: `${folder}/your-kubeconfig`, editor: "placeholder" } };
}
