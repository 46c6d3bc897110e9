// Tells setup's lines from the user's by what they say. The markers around them and our record of
// them can both be lost: many tools rewrite a config file without its comments.

const LONE_HOOKS = [
  /^\s*if test -r .*\/cursor-id\/setup\/env\.sh'?; fi\s*$/,
  /^\s*token_helper\s*=.*\/cursor-id\/setup\/vault-token-helper"\s*$/,
];
const SECTION_HOOK = /^[ \t]*(credential_process|helper|path)[ \t]*=.*\/cursor-id\/setup\//;
/** What 0.2.0 wrote around git's helper. */
const BESIDE_GIT_HELPER = /^\s*(helper\s*=|useHttpPath\s*=\s*true)\s*$/i;

/** Part of an INI file. The lines before the first header have the header "". */
export interface IniSection {
  header: string;
  lines: string[];
}

/** What setup put under one header last time, if that is on record, and what it wants there now. */
export interface KnownLines {
  written?: string[];
  wanted?: string[];
}

/** The line that reads env.sh in a shell's start-up file, or the one that names Vault's helper. */
export function isLoneHook(line: string): boolean {
  return LONE_HOOKS.some((pattern) => pattern.test(line));
}

/** The lines that the user has added to a section of ours. Undefined if the section is theirs. */
export function addedLines({ header, lines }: IniSection, known: KnownLines): string[] | undefined {
  const hook = lines.find((line) => SECTION_HOOK.test(line));
  if (!hook) return undefined;
  const others = lines.filter((line) => line !== hook);
  if (header === "[include]") return others;
  if (header.startsWith("[credential ")) {
    return others.filter((line) => !BESIDE_GIT_HELPER.test(line));
  }

  // A profile under another name is the user's copy of ours.
  const target = hook.trimEnd().split(" ").at(-1);
  if (!["[default]", `[profile ${target}]`, `[${target}]`].includes(header)) return undefined;
  // We put a region above the hook, and `aws configure set` adds its keys below.
  const above = lines.slice(0, lines.indexOf(hook));
  const written = known.written ?? above.filter((line) => keyOf(line) === "region");
  const replaced = known.wanted?.map(keyOf) ?? [];
  return others.filter((line) =>
    !replaced.includes(keyOf(line)) && !written.some((ours) => isSameSetting(ours, line))
  );
}

/** With its indent, which tells a nested key from one of the same name above it. */
function keyOf(line: string): string {
  return line.replace(/=.*/s, "").trimEnd();
}

function isSameSetting(one: string, other: string): boolean {
  const valueOf = (line: string) => line.slice(line.indexOf("=") + 1).trim();
  return keyOf(one) === keyOf(other) && valueOf(one) === valueOf(other);
}
