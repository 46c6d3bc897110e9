// Writes dist/library/: each entry as one file with its dependencies inside, and the declarations
// that it needs. package.json's "exports" says which runtime gets which.
import { dirname, join } from "node:path";
import * as esbuild from "esbuild";

const OUTPUT = "dist/library";

/** The extensions of code and of its declarations. TypeScript tells the format by them. */
const FORMATS = { esm: { code: "js", types: "d.ts" }, cjs: { code: "cjs", types: "d.cts" } };
type Format = keyof typeof FORMATS;

const ENTRIES: { name: string; module: string; formats: Format[] }[] = [
  { name: "mod", module: "mod", formats: ["esm"] },
  { name: "node", module: "library/node", formats: ["esm", "cjs"] },
  { name: "edge", module: "library/edge", formats: ["esm", "cjs"] },
  { name: "testing", module: "library/testing", formats: ["esm", "cjs"] },
];

async function deno(...args: string[]): Promise<void> {
  const { success } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
  if (!success) throw new Error(`deno ${args.join(" ")} failed`);
}

/** Copies a module's declarations, and those that they import. */
function copyDeclarations(
  module: string,
  job: { from: string; format: Format; copied: Set<string> },
): void {
  const { code, types } = FORMATS[job.format];
  const destination = `${OUTPUT}/types/${module}.${types}`;
  if (job.copied.has(destination)) return;
  job.copied.add(destination);
  const text = Deno.readTextFileSync(`${job.from}/${module}.d.ts`)
    // It holds the path of this checkout.
    .replace(/^\/\/\/ <amd-module .*\n/, "")
    .replace(/(from |import\()"([^"]+)"/g, (_, keyword, specifier) => {
      if (!specifier.startsWith(".")) throw new Error(`${module}'s types need ${specifier}`);
      const path = specifier.replace(/\.ts$/, "");
      copyDeclarations(join(dirname(module), path), job);
      return `${keyword}"${path}.${code}"`;
    });
  Deno.mkdirSync(dirname(destination), { recursive: true });
  Deno.writeTextFileSync(destination, text);
}

async function bundle(module: string, scratch: string): Promise<string> {
  const flags = ["--quiet", "--platform=browser", "--external=node:*"];
  await deno("bundle", ...flags, "-o", `${scratch}/bundle.js`, `lib/${module}.ts`);
  // The comment above each dependency's file holds a path on the machine that built it.
  return Deno.readTextFileSync(`${scratch}/bundle.js`).replace(/^\/\/ .*\/npm\/[^/]+\//gm, "// ");
}

async function toCommonJs(source: string): Promise<string> {
  // With this platform, an ES module can also import the exports by name.
  const options = { format: "cjs", platform: "node", banner: '"use strict";' } as const;
  return (await esbuild.transform(source, options)).code;
}

export async function buildLibrary(): Promise<void> {
  const scratch = await Deno.makeTempDir();
  try {
    await Deno.mkdir(OUTPUT, { recursive: true });
    await Deno.remove(OUTPUT, { recursive: true });
    const sources = ENTRIES.map(({ module }) => `lib/${module}.ts`);
    await deno("transpile", "--quiet", "--declaration", "--outdir", scratch, ...sources);
    const copied = new Set<string>();
    for (const { name, module, formats } of ENTRIES) {
      const source = await bundle(module, scratch);
      for (const format of formats) {
        const { code, types } = FORMATS[format];
        copyDeclarations(module, { from: `${scratch}/lib`, format, copied });
        const declaration = `export * from "./types/${module}.${code}";\n`;
        await Deno.writeTextFile(`${OUTPUT}/${name}.${types}`, declaration);
        const text = format === "cjs" ? await toCommonJs(source) : source;
        await Deno.writeTextFile(`${OUTPUT}/${name}.${code}`, text);
      }
    }
  } finally {
    await Deno.remove(scratch, { recursive: true });
    await esbuild.stop();
  }
}

if (import.meta.main) await buildLibrary();
