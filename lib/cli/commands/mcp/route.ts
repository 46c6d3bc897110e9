import { isUsable } from "../../../mcp/overview.ts";
import { editConfig } from "../../../mcp/routing/edit_config.ts";
import { loginCommand } from "../../../mcp/routing/login_command.ts";
import { hasOwnCredential } from "../../../mcp/routing/route.ts";
import { obstacleToRouting, routeEdits, takesNoSignIn } from "../../../mcp/routing/route_server.ts";
import {
  type DeclaredServer,
  projectConfig,
  readServers,
  urlOf,
  userConfig,
} from "../../../mcp/routing/servers.ts";
import { SignInFile } from "../../../mcp/sign_in/store.ts";
import { attempt } from "../../../system/errors.ts";
import { command } from "../../args/command.ts";
import { jsonFlag } from "../../args/flags.ts";
import { reportEdit } from "./edit_report.ts";
import { accountFlag, dryRunFlag, projectFlag } from "./flags.ts";

export default command({
  brief: "Make servers in mcp.json go through the relay",
  details: "With no name, routes every server that you have signed in to with cursor-id mcp " +
    "login. Comments and everything else in the file stay as they are.",
  flags: { account: accountFlag, project: projectFlag, "dry-run": dryRunFlag, json: jsonFlag },
  operands: { usage: "[NAME...]" },
  examples: ["cursor-id mcp route", "cursor-id mcp route linear --dry-run"],
  run({ env, terminal }, { account, project, "dry-run": dryRun, json }, names) {
    const accountOf = (server: DeclaredServer) => account ?? server.route?.account;
    function isSignedIn(server: DeclaredServer): boolean {
      return attempt(() => {
        const url = urlOf(server, env);
        const signIn = new SignInFile(env, { url, account: accountOf(server) }).read();
        return signIn && isUsable(signIn);
      }) ?? false;
    }

    const config = project ? projectConfig() : userConfig(env);
    const edited = editConfig(config, {
      names,
      dryRun,
      isChosen: (server) =>
        isSignedIn(server) && !takesNoSignIn(server) && !obstacleToRouting(server),
      rewrite: (entry, server) => routeEdits(entry, server, { env, account }),
    });
    reportEdit(terminal, { action: "route", file: config.file, edited, dryRun, json });

    const candidate = edited.length === 0 && readServers(config).find((it) => !takesNoSignIn(it));
    if (candidate) {
      terminal.diagnose("hint", `sign in first, as with: ${loginCommand(candidate, { account })}`);
    }
    for (const { server } of edited) {
      const { route, headers } = server;
      const hasOwn = route ? hasOwnCredential(route) : Object.keys(headers).length > 0;
      if (hasOwn || isSignedIn(server)) continue;
      const login = loginCommand(server, { account });
      terminal.diagnose("hint", `if ${server.name} needs a sign-in, run: ${login}`);
    }
    if (project && edited.some(({ isChanged }) => isChanged)) {
      terminal.diagnose(
        "note",
        "the command's path is this machine's, so think before you commit it",
      );
    }
  },
});
