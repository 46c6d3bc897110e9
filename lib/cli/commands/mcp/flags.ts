import { unsetVariableIn } from "../../../cursor/mcp_config.ts";
import type { Env } from "../../../system/env.ts";
import { usageError } from "../../../system/errors.ts";
import { parsed, text, toggle } from "../../args/flags.ts";

export const accountFlag = parsed(
  "NAME",
  "Which of your sign-ins at the server (default: default)",
  (name) => {
    if (/^\w[\w@.+-]{0,63}$/.test(name.trim())) return name.trim().toLowerCase();
    throw usageError("must be up to 64 letters, digits and _ @ . + -");
  },
);
export const caFileFlag = text("FILE", "Also trust these PEM certificates");
export const projectFlag = toggle("Use this project's .cursor/mcp.json, not the one in your home");
export const dryRunFlag = toggle("Say what would change, and change nothing");

/** The value for a flag that names a variable, so that a secret stays out of the arguments. */
export function variableOf(env: Env, name: string): string {
  const value = env(name);
  // A value that is not a name may be the secret itself.
  if (!/^[A-Za-z_]\w*$/.test(name)) {
    throw usageError("a flag that ends in -env takes a variable's name");
  }
  if (!value) throw usageError(`$${name} is not set`);
  const unexpanded = unsetVariableIn(value);
  if (unexpanded) throw usageError(`$${name} refers to $${unexpanded}, which is not set`);
  return value;
}
