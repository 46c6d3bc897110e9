// Fails if an import points up the list of layers, across one or in a circle; if anything outside
// the command line prints or exits; or if two files export a type of the same name.
import { pathToFileURL } from "node:url";

/** Each layer may import only those below it. Folders in one layer do not import each other. */
const LAYERS = [
  ["cli", "mod.ts"],
  ["doctor", "library"],
  ["wiring", "sharing"],
  ["targets", "mcp", "bridge", "service"],
  ["emulator"],
  ["identity", "verify", "cursor"],
  ["system"],
];

interface Graph {
  modules: { specifier: string; dependencies?: { code?: Target; type?: Target }[] }[];
}

interface Target {
  specifier: string;
}

const lib = new URL("lib/", pathToFileURL(`${Deno.cwd()}/`)).href;

function folderOf(specifier: string): string | undefined {
  return specifier.startsWith(lib) ? specifier.slice(lib.length).split("/")[0] : undefined;
}

function depthOf(folder: string): number {
  const depth = LAYERS.findIndex((layer) => layer.includes(folder));
  if (depth < 0) throw new Error(`lib/${folder} has no place among the layers`);
  return depth;
}

const libraryEntries = ["node", "edge", "testing"].map((name) => `lib/library/${name}.ts`);
const importsOf = new Map<string, string[]>();
const fileOfType = new Map<string, string>();
const faults = new Set<string>();
for (const entry of ["main.ts", "lib/mod.ts", ...libraryEntries]) {
  const args = ["info", "--json", entry];
  const { stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
  const graph: Graph = JSON.parse(new TextDecoder().decode(stdout));
  for (const { specifier, dependencies = [] } of graph.modules) {
    const from = folderOf(specifier);
    if (!from) continue;
    const name = `lib/${specifier.slice(lib.length)}`;
    for (const { code, type } of dependencies) {
      const to = folderOf((code ?? type)?.specifier ?? "");
      if (to && to !== from && depthOf(to) <= depthOf(from)) {
        faults.add(`${name} imports lib/${to}`);
      }
    }
    importsOf.set(
      specifier,
      dependencies.flatMap(({ code, type }) => (code ?? type)?.specifier ?? []),
    );
    const source = Deno.readTextFileSync(new URL(specifier));
    for (const [, type = ""] of source.matchAll(/^export (?:interface|type|class) (\w+)/gm)) {
      const other = fileOfType.get(type) ?? name;
      if (other !== name) faults.add(`${name} and ${other} both export a type named ${type}`);
      fileOfType.set(type, name);
    }
    if (
      name !== "lib/cli/process.ts" &&
      /console\.|Deno\.(stdout|stderr|exit)\b(?!\.isTerminal)/.test(source)
    ) {
      faults.add(`${name} prints or exits without going through lib/cli/output/terminal.ts`);
    }
  }
}

/** Type imports and lazy ones count too: a reader has to follow them like any other. */
function findCircles(specifier: string, trail: string[]): void {
  if (trail.includes(specifier)) {
    const circle = [...trail.slice(trail.indexOf(specifier)), specifier];
    faults.add(`a circle: ${circle.map((file) => file.slice(lib.length)).join(" → ")}`);
    return;
  }
  for (const next of importsOf.get(specifier) ?? []) findCircles(next, [...trail, specifier]);
  importsOf.delete(specifier);
}

for (const specifier of importsOf.keys()) findCircles(specifier, []);
for (const fault of faults) console.error(fault);
Deno.exit(faults.size === 0 ? 0 : 1);
