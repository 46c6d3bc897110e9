import { oneLineOf, usageError } from "../../../system/errors.ts";
import { redactTokens } from "../../../system/text.ts";
import { registryLogin } from "../../../wiring/docker/login.ts";
import { registryLogins, targetForRegistry } from "../../../wiring/docker/registries.ts";
import { command } from "../../args/command.ts";
import { helperFlags, helperInput, readRequest } from "./flags.ts";

/** Clients look for exactly these words, and then go on without a login. */
const NOT_FOUND = "credentials not found in native keychain";

export default command({
  brief: "Be docker's credential helper, for the registries that targets list",
  flags: helperFlags,
  operands: { usage: "get|list|store|erase", min: 1, max: 1, choices: ["get", "list"] },
  examples: ["cursor-id helper docker list"],
  // docker shows a helper's standard output as its error.
  failureLine: (error) => redactTokens(`cursor-id: ${oneLineOf(error)}`),
  async run(context, flags, [action]) {
    const { terminal } = context;
    const { targets, request } = helperInput(context, flags);
    if (action === "list") return terminal.json(registryLogins(targets));
    // `docker login` and `docker logout` succeed, and the agent's identity stays in use.
    if (action === "store" || action === "erase") return void readRequest();
    if (action !== "get") throw usageError("expected get, list, store or erase");
    const ServerURL = readRequest().trim();
    const target = targetForRegistry(targets, ServerURL);
    if (!target) {
      terminal.lines([NOT_FOUND]);
      return "no";
    }
    terminal.json({ ServerURL, ...await registryLogin(target, ServerURL, request) });
  },
});
