// The home that a Cursor cloud agent starts with, for a user who is not root.
import { test } from "./harness.ts";

/** Cursor's token for the agent's own repositories. */
export const CURSOR_TOKEN = "ghs_CursorsOwnToken";

/** As Debian and Ubuntu give them to a new user. */
const SHELL_FILES = {
  ".profile": `if [ -n "$BASH_VERSION" ]; then
    if [ -f "$HOME/.bashrc" ]; then
	. "$HOME/.bashrc"
    fi
fi
`,
  ".bashrc": `# If not running interactively, don't do anything
case $- in
    *i*) ;;
      *) return;;
esac
HISTCONTROL=ignoreboth
`,
};

/** Cursor's rules for git, each as a key and a value, which put its token in every address. */
export function cursorGitRules(origin = "https://github.com", token = CURSOR_TOKEN) {
  const { protocol, host, hostname } = new URL(origin);
  const key = `url.${protocol}//x-access-token:${token}@${host}/.insteadOf`;
  return [
    `${origin}/`,
    `git@${hostname}:`,
    `ssh://git@${hostname}/`,
    `ssh://git@${hostname}:`,
    `git+ssh://git@${hostname}/`,
    `git://${hostname}/`,
  ].map((spelling) => [key, spelling]);
}

/** Fills the sandbox's home. `origin` stands for GitHub. */
export function furnishAgentHome(box, origin = "https://github.com") {
  const rules = cursorGitRules(origin);
  const files = {
    ...SHELL_FILES,
    ".gitconfig": "[user]\n\tname = Cursor Agent\n\temail = agent@example.com\n" +
      `[url "${rules[0][0].slice("url.".length, -".insteadOf".length)}"]\n` +
      rules.map(([, spelling]) => `\tinsteadOf = ${spelling}\n`).join(""),
    ".config/gh/hosts.yml": `${
      new URL(origin).host
    }:\n    oauth_token: ${CURSOR_TOKEN}\n    git_protocol: https\n`,
  };
  for (const [name, content] of Object.entries(files)) box.write(`home/${name}`, content, 0o644);
}

/** A test in that home. Its commands do not run as root, and their user owns what it writes. */
export function agentTest(name, body) {
  test(name, async (box) => {
    furnishAgentHome(box);
    await box.dropRoot({ alsoLaterFiles: true });
    await body(box);
  });
}
