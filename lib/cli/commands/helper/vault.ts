import { usageError } from "../../../system/errors.ts";
import { vaultStore } from "../../../wiring/vault/helper.ts";
import { command } from "../../args/command.ts";
import { helperFlags, helperInput, readRequest } from "./flags.ts";

export default command({
  brief: "Be Vault's token helper, for the target at VAULT_ADDR",
  flags: helperFlags,
  operands: { usage: "get|store|erase", min: 1, max: 1, choices: ["get", "store", "erase"] },
  examples: ["cursor-id helper vault get"],
  async run(context, flags, [action]) {
    const { targets, request } = helperInput(context, flags);
    const store = vaultStore(targets, request);
    if (action === "get") context.terminal.write(await store.get());
    else if (action === "store") await store.store(readRequest().trim());
    else if (action === "erase") await store.store("");
    else throw usageError("expected get, store or erase");
  },
});
