// The files that have systemd and launchd start the watcher at login.
import { usageError } from "../system/errors.ts";

export const UNIT = "cursor-id-watch.service";
export const LABEL = "cursor-id.watch";

export interface ServiceJob {
  command: string[];
  /** `CURSOR_DATA_DIR`, which a login service would not have. */
  dataDir?: string;
}

/** The watcher exits 0 when it has nothing to watch, and so is restarted only after a failure. */
export function systemdUnit({ command, dataDir }: ServiceJob): string {
  // systemd refuses these characters in a program's path, but not in an argument.
  const words = /["'\\$*?[]/.test(command[0] ?? "") ? ["/usr/bin/env", ...command] : command;
  return [
    "[Unit]",
    "Description=Keep Cursor's MCP sign-ins in step",
    "",
    "[Service]",
    `ExecStart=${words.map((word) => unitWord(word).replaceAll("$", "$$$$")).join(" ")}`,
    ...dataDir ? [`Environment=${unitWord(`CURSOR_DATA_DIR=${dataDir}`)}`] : [],
    "Restart=on-failure",
    "RestartSec=2",
    "KillMode=mixed",
    "",
    "[Install]",
    "WantedBy=default.target",
    "",
  ].join("\n");
}

export function launchdPlist({ command, dataDir }: ServiceJob): string {
  const variables = dataDir && `<dict><key>CURSOR_DATA_DIR</key>${plistString(dataDir)}</dict>`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<plist version="1.0">',
    "<dict>",
    `  <key>Label</key>${plistString(LABEL)}`,
    `  <key>ProgramArguments</key><array>${command.map(plistString).join("")}</array>`,
    ...variables ? [`  <key>EnvironmentVariables</key>${variables}`] : [],
    "  <key>RunAtLoad</key><true/>",
    "  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
    "</dict>",
    "</plist>",
    "",
  ].join("\n");
}

/** The program that a unit starts, if it is one that `systemdUnit` wrote. */
export function programInUnit(text: string): string | undefined {
  return /^ExecStart=(?:"\/usr\/bin\/env" )?"((?:\\.|[^"\\])*)"/m.exec(text)?.[1]
    ?.replace(/\\(.)|%(%)|\$(\$)/g, "$1$2$3");
}

export function programInPlist(text: string): string | undefined {
  return /<array><string>([^<]*)/.exec(text)?.[1]
    ?.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)));
}

function unitWord(word: string): string {
  return `"${printable(word).replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}

function plistString(text: string): string {
  const escaped = printable(text).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  return `<string>${escaped}</string>`;
}

function printable(text: string): string {
  if (!/\p{Cc}/u.test(text)) return text;
  throw usageError(`a service cannot use ${text}, which has a control character`);
}
