import { logout } from "../../../mcp/sign_in/logout.ts";
import { DEFAULT_ACCOUNT } from "../../../mcp/sign_in/store.ts";
import { removeAlias } from "../../../mcp/url_alias.ts";
import { signOutOfLinks } from "../../../sharing/sign_out.ts";
import { Deadline } from "../../../system/deadline.ts";
import { MINUTE } from "../../../system/duration.ts";
import { reasonOf } from "../../../system/errors.ts";
import { plural } from "../../../system/text.ts";
import { command } from "../../args/command.ts";
import { jsonFlag, timeoutFlag, verboseFlag } from "../../args/flags.ts";
import { lenientBridgeOf } from "../bridge/flags.ts";
import { chooseServer } from "./chosen_server.ts";
import { accountFlag, projectFlag } from "./flags.ts";

export default command({
  brief: "Sign out of a server, in the relay and in every linked project",
  details: "The relay's sign-in is also revoked, where the provider can do that.",
  flags: {
    account: accountFlag,
    project: projectFlag,
    timeout: timeoutFlag("60s"),
    verbose: verboseFlag,
    json: jsonFlag,
  },
  operands: { usage: "NAME|URL", min: 1, max: 1 },
  examples: ["cursor-id mcp logout linear"],
  async run(context, flags, [operand = ""]) {
    const { env, terminal } = context;
    const { file, label, declared } = chooseServer(operand, { env, ...flags });
    const deadline = new Deadline(flags.timeout ?? MINUTE, terminal.progress(flags.verbose));
    const { wasSignedIn, isRevoked, failure } = await logout(file, deadline);
    removeAlias(file.url, env);
    if (failure) {
      terminal.diagnose("warning", `the sign-in was not revoked: ${reasonOf(failure)}`);
      terminal.diagnose("hint", "remove cursor-id from the provider's list of authorized apps");
    }
    // Cursor's own sign-ins have no account names.
    const { linked = 0, hasOwnLeft = false } = declared && !flags.account
      ? await signOutOfLinks(lenientBridgeOf(context, flags), { ...declared, url: file.url })
      : {};
    if (flags.json) {
      return terminal.json({ wasSignedIn: wasSignedIn || linked > 0, revoked: isRevoked, linked });
    }

    const as = file.account === DEFAULT_ACCOUNT ? "" : ` as ${file.account}`;
    const revocation = isRevoked ? "revoked the sign-in" : "offers no way to revoke a sign-in";
    const lines: string[] = [];
    if (wasSignedIn) {
      lines.push(`Signed out of ${label}${as}.${failure ? "" : ` The provider ${revocation}.`}`);
    }
    if (linked > 0) {
      lines.push(
        `Signed ${plural(linked, "linked project")} out of ${label}. That sign-in was Cursor's, ` +
          "and is not revoked; agents that are running keep it.",
      );
    }
    if (hasOwnLeft) {
      lines.push(`Cursor keeps its own sign-in to ${label} in a project that is not linked.`);
    }
    terminal.lines(lines.length > 0 ? lines : [`You were not signed in to ${label}${as}.`]);
  },
});
