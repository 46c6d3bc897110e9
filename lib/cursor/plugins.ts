import { type Env, userHome } from "../system/env.ts";
import { attempt } from "../system/errors.ts";
import { basename } from "../system/paths.ts";
import { foldersIn, isFile } from "../system/read.ts";

/** The file in which each installed plugin declares its servers, by the plugin's name. */
export function pluginServerFiles(env: Env): Map<string, string> {
  const root = `${userHome(env)}/.cursor/plugins`;
  const folders = new Map<string, string | undefined>();
  for (const plugin of foldersIn(`${root}/cache`).flatMap(foldersIn)) {
    folders.set(basename(plugin), newestOf(foldersIn(plugin)));
  }
  for (const plugin of foldersIn(`${root}/local`)) folders.set(basename(plugin), plugin);

  const files = new Map<string, string>();
  for (const [plugin, folder] of folders) {
    const file = folder && [`${folder}/mcp.json`, `${folder}/.mcp.json`].find(isFile);
    if (file) files.set(plugin, file);
  }
  return files;
}

/** The name under which Cursor knows a plugin's server, and keeps its sign-in. */
export function pluginServerName(plugin: string, server: string): string {
  return `plugin-${plugin}-${server}`;
}

/** The cache has a folder for each commit of a plugin that was ever installed. */
function newestOf(folders: string[]): string | undefined {
  const timeOf = (folder: string) => attempt(() => Deno.statSync(folder).mtime?.getTime()) ?? 0;
  return folders.toSorted((a, b) => timeOf(a) - timeOf(b)).at(-1);
}
