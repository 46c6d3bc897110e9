import { usageError } from "../../../system/errors.ts";
import { command } from "../../args/command.ts";
import { toggle } from "../../args/flags.ts";
import { findCommand } from "../../args/routes.ts";
import { BRIEFS } from "../briefs.ts";
import { propose } from "./propose.ts";

// Each asks the program itself, so it never goes out of date, and falls back to file names.
const SCRIPTS: Record<string, string> = {
  bash: `_cursor_id() {
  local IFS=$'\\n'
  COMPREPLY=($(cursor-id completions --propose -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _cursor_id cursor-id
`,
  zsh: `#compdef cursor-id
_cursor-id() {
  local -a found
  found=(\${(f)"$(cursor-id completions --propose -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _cursor-id ]]; then _cursor-id "$@"; else compdef _cursor-id cursor-id; fi
`,
  fish: `function __cursor_id_propose
    set -l current (commandline -ct)
    cursor-id completions --propose -- (commandline -opc)[2..] "$current" 2>/dev/null
    or __fish_complete_path "$current"
end
complete -c cursor-id -f -a '(__cursor_id_propose)'
`,
};

const SHELLS = Object.keys(SCRIPTS);

export default command({
  brief: BRIEFS.completions,
  flags: { propose: toggle("For the scripts: list what could complete the words after --") },
  operands: { usage: SHELLS.join("|"), min: 1, choices: SHELLS },
  examples: [
    'eval "$(cursor-id completions bash)"',
    'eval "$(cursor-id completions zsh)"',
    "cursor-id completions fish | source",
  ],
  async run({ root, terminal }, flags, words) {
    if (flags.propose) {
      const proposals = propose(await findCommand(root, words.slice(0, -1)), words.at(-1)!);
      return proposals.length > 0 ? terminal.lines(proposals) : "no";
    }
    if (words.length > 1 || !SHELLS.includes(words[0]!)) {
      throw usageError(`the shell must be one of ${SHELLS.join(", ")}`);
    }
    terminal.write(SCRIPTS[words[0]!]!);
  },
});
