import type { AzureTarget } from "../../targets/azure/settings.ts";
import type { NonEmpty, Wiring } from "../setup/wiring.ts";

/** Azure's tools have no hook that runs a program, so all that `setup` can do is say so. */
export function wire([first]: NonEmpty<AzureTarget>): Wiring {
  const note = `Azure's tools need a wrapper: cursor-id exec --target ${first.name} -- COMMAND`;
  return { edits: [], notes: [note] };
}
