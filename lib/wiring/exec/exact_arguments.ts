import { byteTextOf } from "../../system/byte_text.ts";
import { attempt } from "../../system/errors.ts";
import { isFile } from "../../system/read.ts";

const REPLACEMENT = "\ufffd";

/**
 * For a command whose arguments are the last of ours. Deno reads and passes only UTF-8, and puts a
 * mark for any other byte, as in an old file's name. Linux still has the bytes, and bash can pass them.
 */
export function withExactArguments(command: string[]): string[] {
  if (!command.slice(1).some((word) => word.includes(REPLACEMENT))) return command;
  const line = attempt(() => byteTextOf(Deno.readFileSync("/proc/self/cmdline")));
  if (!line || !isFile("/bin/bash")) return command;
  const words = line.split("\0").slice(-command.length - 1, -1).map((bytes, index) =>
    index > 0 && command[index]?.includes(REPLACEMENT) ? bashWord(bytes) : `"\${${index + 1}}"`
  );
  return ["/bin/bash", "-p", "-c", `exec ${words.join(" ")}`, "cursor-id", ...command];
}

function bashWord(byteText: string): string {
  const escaped = byteText
    .replace(/[^\w ./-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `$'${escaped}'`;
}
