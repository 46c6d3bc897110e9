import type { Env } from "../../system/env.ts";
import { shellCommand as quote } from "../../system/text.ts";
import {
  type Machine,
  ownFile,
  type SetupEdit,
  type Variable,
  type Wiring,
} from "../setup/wiring.ts";
import { startupFiles } from "./startup_file.ts";

/** One file that sets the variables, and a line that reads it in each shell's start-up file. */
export function variableEdits(
  { variables, shellLines }: Required<Wiring>,
  machine: Machine,
): SetupEdit[] {
  const commands = [...variables.map(shellLine), ...shellLines];
  if (commands.length === 0) return [];
  const content = ["# Written by cursor-id setup.", ...commands].join("\n");
  const file = ownFile(`${machine.folder}/env.sh`, content);
  const lines = [`if test -r ${quote(file.path)}; then . ${quote(file.path)}; fi`];
  return [file, ...startupFiles(machine).map((startup) => ({ ...startup, lines }))];
}

function shellLine({ name, value, onlyWith, list }: Variable): string {
  if (list?.isFirst) {
    // One start-up file may put something else first after another has read ours.
    return `case \${${name}-} in ${quote(value + list.separator)}*) ;; ` +
      `*) export ${name}=${quote(value)}"\${${name}:+${list.separator}$${name}}" ;; esac`;
  }
  if (list) {
    const { separator, start } = list;
    return `case \${${name}-} in *${quote(value)}*) ;; ` +
      `"") export ${name}=${quote(start ? start + separator + value : value)} ;; ` +
      `*) export ${name}="$${name}"${quote(separator + value)} ;; esac`;
  }
  const guard = onlyWith ? `[ "$${onlyWith.name}" != ${quote(onlyWith.value)} ] || ` : "";
  return `${guard}[ -n "\${${name}-}" ] || export ${name}=${quote(value)}`;
}

/** The values that the file would leave in a shell that has `env`, where they are ours. */
export function resolveVariables(variables: Variable[], env: Env): Record<string, string> {
  const resolved: Record<string, string> = {};
  for (const { name, value, onlyWith, list } of variables) {
    const current = env(name);
    if (list) {
      const start = resolved[name] ?? current ?? list.start;
      const items = list.isFirst ? [value, start ?? []] : [start ?? [], value];
      resolved[name] = start?.includes(value) ? start : items.flat().join(list.separator);
    } else if ((current ?? value) === value && (!onlyWith || resolved[onlyWith.name])) {
      resolved[name] = value;
    }
  }
  return resolved;
}
