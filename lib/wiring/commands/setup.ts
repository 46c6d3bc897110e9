import { ownCommand } from "../../system/self.ts";
import { shellCommand } from "../../system/text.ts";
import { type Machine, ownFile, type Wiring } from "../setup/wiring.ts";
import { type Grants, listedCommands } from "./listed.ts";
import { WRAPPERS } from "./search.ts";

/** Older kernels read no more of a #! line than this. */
const MAX_SHEBANG_LENGTH = 127;

/** A wrapper for each listed command, in a folder that goes first on the PATH. */
export function wireCommands(grants: Grants, machine: Machine): Wiring {
  const names = listedCommands(grants);
  if (names.length === 0) return { edits: [] };
  const [folder, text] = [`${machine.folder}/${WRAPPERS}`, wrapperText()];
  return {
    edits: names.map((name) => ({ ...ownFile(`${folder}/${name}`, text), editor: "script" })),
    variables: [{ name: "PATH", value: folder, list: { separator: ":", isFirst: true } }],
  };
}

/**
 * `env` starts cursor-id with the caller's variables exactly as they were. A shell would drop those
 * with odd names, such as npm_config_@scope:registry, so it serves only where a #! line cannot.
 */
function wrapperText(): string {
  const command = shellCommand(...ownCommand(), "exec", "--wrapper", "--");
  const shebang = `#!/usr/bin/env -S ${command}`;
  const about = "# Written by cursor-id setup. Runs the next program of this name on the PATH.";
  return shebang.length <= MAX_SHEBANG_LENGTH && !/['=]/.test(command)
    ? `${shebang}\n${about}`
    : `#!/bin/sh\n${about}\nexec ${command} "$0" "$@"`;
}
