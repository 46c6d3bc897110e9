import { fromByteText } from "../../system/byte_text.ts";
import { attempt } from "../../system/errors.ts";
import { isObject } from "../../system/json.ts";
import { absolutePath } from "../../system/paths.ts";
import { reading } from "../../system/read.ts";
import { asText } from "../../system/user_file.ts";
import { contentEditor } from "../setup/content_editor.ts";
import {
  conflict,
  type EditedFile,
  type Editor,
  type Machine,
  script,
  type Wiring,
} from "../setup/wiring.ts";
import { DOCKER_HELPER, parseDockerConfig, withRegistries } from "./config.ts";
import { type DockerTarget, parseRegistry } from "./registries.ts";

/** A credential helper for exactly the registries that the targets list. */
export function wire(targets: DockerTarget[], machine: Machine): Wiring {
  const registries = targets.flatMap(({ docker }) => docker ?? []);
  if (registries.length === 0) return { edits: [] };
  const path = configPath(machine);
  const text = machine.read(path);
  const { credHelpers, auths } = reading(path, () => parseDockerConfig(fromByteText(text)));
  const listed = (entries: object = {}) =>
    Object.entries(entries).filter(([server]) =>
      registries.includes(attempt(() => parseRegistry(server)) ?? server)
    );
  for (const [server, helper] of listed(credHelpers)) {
    if (helper !== DOCKER_HELPER) {
      throw conflict(`docker already has a helper for ${server}, in ${path}`);
    }
  }
  for (const [server, login] of listed(auths)) {
    if (isObject(login) && Object.keys(login).length > 0) {
      throw conflict(`docker already has a login for ${server}, in ${path}`);
    }
  }
  // docker finds a helper only by its name, on the PATH.
  const bin = `${machine.folder}/bin`;
  return {
    edits: [
      script(`${bin}/docker-credential-${DOCKER_HELPER}`, machine.helper("docker")),
      { path, editor: "docker", lines: registries },
    ],
    variables: [{ name: "PATH", value: bin, list: { separator: ":" } }],
    rivals: ["DOCKER_AUTH_CONFIG"],
  };
}

export const edit: Editor = contentEditor((current, { wanted = [] }) =>
  asText((text) => withRegistries(text, wanted))(current)
);

export function editedFiles(machine: Machine): EditedFile[] {
  return [{ path: configPath(machine), editor: "docker" }];
}

function configPath({ env, home }: Machine): string {
  return `${absolutePath(env("DOCKER_CONFIG") ?? `${home}/.docker`)}/config.json`;
}
