import { replaceToken, targetToken } from "../../../targets/token.ts";
import { targetForGit } from "../../../wiring/git/places.ts";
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
    const target = targetForGit(targets, readRequest());
    if (!target) return;
    // The server refused the token, so the next try should have another.
    if (action === "erase") return await replaceToken(target, request);
    const { value } = await targetToken(target, request).catch((error) => {
      // Otherwise git would wait for someone to type a password.
      terminal.lines(["quit=1"]);
      throw error;
    });
    terminal.lines([
      `username=${usernameOf(target)}`,
      `password=${value.token}`,
      `password_expiry_utc=${value.expiresAt}`,
    ]);
  },
});
