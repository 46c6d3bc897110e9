import { logout } from "../../../mcp/sign_in/logout.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import { removeAlias } from "../../../mcp/url_alias.ts";
import { Deadline } from "../../../system/deadline.ts";
import { MINUTE } from "../../../system/duration.ts";
import { reasonOf } from "../../../system/errors.ts";
import { command } from "../../args/command.ts";
import { jsonFlag, timeoutFlag, verboseFlag } from "../../args/flags.ts";
import { chooseServer } from "./chosen_server.ts";
import { accountFlag, projectFlag } from "./flags.ts";

export default command({
  brief: "Revoke a sign-in where the provider can, and forget it",
  flags: {
    account: accountFlag,
    project: projectFlag,
    timeout: timeoutFlag("60s"),
    verbose: verboseFlag,
    json: jsonFlag,
  },
  operands: { usage: "NAME|URL", min: 1, max: 1 },
  examples: ["cursor-id mcp logout linear"],
  async run({ env, terminal }, flags, [operand = ""]) {
    const { file, label } = chooseServer(operand, { env, ...flags });
    const deadline = new Deadline(flags.timeout ?? MINUTE, terminal.progress(flags.verbose));
    const { wasSignedIn, isRevoked, failure } = await logout(file, deadline);
    removeAlias(file.url, env);
    if (failure) {
      terminal.diagnose("warning", `the sign-in was not revoked: ${reasonOf(failure)}`);
      terminal.diagnose("hint", "remove cursor-id from the provider's list of authorized apps");
    }
    if (flags.json) return terminal.json({ wasSignedIn, revoked: isRevoked });
    const as = file.account === DEFAULT_ACCOUNT ? "" : ` as ${file.account}`;
    if (!wasSignedIn) return terminal.lines([`You were not signed in to ${label}${as}.`]);
    const revocation = isRevoked ? "revoked the sign-in" : "offers no way to revoke a sign-in";
    terminal.lines([
      `Signed out of ${label}${as}.${failure ? "" : ` The provider ${revocation}.`}`,
    ]);
  },
});
