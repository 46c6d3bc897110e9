/** What each command is for. They stand here so that `cursor-id --help` has to load no command. */
export const BRIEFS = {
  setup: "Make aws, gcloud, vault, kubectl, git and docker use this agent's identity",
  token: "Print a target's token, for curl and scripts",
  issue: "Print a short-lived OIDC token for this agent",
  meta: "Print the agent's metadata",
  exec: "Run a command with secrets in its variables, or with credentials that stay fresh",
  aws: "Print AWS keys for a role",
  verify: "Accept or reject a token",
  inspect: "Show what a token says, without verifying it",
  serve: "Answer a reverse proxy's forward-auth requests",
  trust: "Let the right agents into a cloud, and find roles open to strangers",
  bridge: "Share Cursor's MCP sign-ins between projects and worktrees",
  mcp: "Sign in to an MCP server once for every agent, and relay to it",
  doctor: "Say what is wrong here, and how to fix it",
  emulate: "Run a local stand-in for Cursor's socket and issuer",
  helper: "Answer a tool's request for a credential (setup makes the tools call this)",
  completions: "Print a shell's completion script",
};
