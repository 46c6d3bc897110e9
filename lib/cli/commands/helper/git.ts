import type { Target, TargetRequest } from "../../../targets/target.ts";
import { replaceToken, targetToken } from "../../../targets/token.ts";
import {
  isAgentsRepository,
  loginFromHelpers,
  loginFromRules,
} from "../../../wiring/git/fallback.ts";
import { parseGitRequest, targetForGit } from "../../../wiring/git/places.ts";
import { REWRITE_USER } from "../../../wiring/git/rewrites.ts";
import { usernameOf } from "../../../wiring/username.ts";
import { command } from "../../args/command.ts";
import { helperFlags, helperInput, readRequest } from "./flags.ts";

export default command({
  brief: "Be git's credential helper, for the places that targets list",
  flags: helperFlags,
  operands: { usage: "get|store|erase", min: 1, max: 1, choices: ["get", "store", "erase"] },
  examples: [
    "printf 'protocol=https\\nhost=example.com\\n' | cursor-id helper git get",
  ],
  async run(context, flags, [action]) {
    // git asks a helper to ignore what it does not know, and we store nothing.
    if (action !== "get" && action !== "erase") return;
    const { terminal } = context;
    const { targets, request } = helperInput(context, flags);
    const { url, username } = parseGitRequest(readRequest());
    if (!url) return;
    const target = targetForGit(targets, url);
    // The server refused the token, so the next try should have another.
    if (action === "erase") return target && await replaceToken(target, request);

    const isRewritten = username === REWRITE_USER;
    const cursorsLogin = isRewritten ? loginFromRules(url) : undefined;
    if (!target) return terminal.lines(isRewritten ? cursorsLogin ?? loginFromHelpers(url) : []);
    if (cursorsLogin) {
      // Trouble with the socket must not keep the agent from pushing its work.
      const isOwn = await isAgentsRepository(url, target, request)
        .catch((error) => (terminal.complain("warning", error), true));
      if (isOwn) return terminal.lines(cursorsLogin);
    }
    try {
      terminal.lines(await targetLogin(target, request));
    } catch (error) {
      // Otherwise git would wait for someone to type a password.
      terminal.lines(["quit=1"]);
      throw error;
    }
  },
});

async function targetLogin(target: Target, request: TargetRequest): Promise<string[]> {
  const { value } = await targetToken(target, request);
  return [
    `username=${usernameOf(target)}`,
    `password=${value.token}`,
    `password_expiry_utc=${value.expiresAt}`,
  ];
}
