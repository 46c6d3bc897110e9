import type { AzureTarget } from "../../targets/azure/settings.ts";
import type { NonEmpty, Wiring } from "../setup/wiring.ts";

/** Azure's tools have no hook that runs a program, so they need `exec` or a wrapper. */
export function wire(targets: NonEmpty<AzureTarget>): Wiring {
  if (targets.some((target) => target.for?.length)) return { edits: [] };
  const note = `Azure's tools need a wrapper: list them under the target's "for", or run: ` +
    `cursor-id exec --target ${targets[0].name} -- COMMAND`;
  return { edits: [], notes: [note] };
}
