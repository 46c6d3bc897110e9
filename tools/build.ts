// Writes dist/program/: main.js, and the chunks that it loads when a command needs them. The binary
// and the npm launcher both run it. Under `deno run` the first chunk costs 1.5 ms, so the launcher
// also gets dist/quick/COMMAND/, the same code with that command in main.js and no other.
import * as esbuild from "esbuild";
import { type Plugin, rollup } from "rollup";

/** The commands that scripts and tools call often, with the files in their folder that they need. */
const QUICK: Record<string, string[]> = {
  issue: [],
  token: [],
  helper: [],
  aws: [],
  exec: [],
  meta: [],
  verify: [],
  doctor: [],
  mcp: ["connect"],
  bridge: ["link", "prepare", "run", "sync"],
};

const COMMANDS = "lib/cli/commands";
const commands = [...Deno.readDirSync(COMMANDS)].filter(({ isDirectory }) => isDirectory)
  .map(({ name }) => name);

function modulesOf(command: string): string[] {
  return ["mod", ...QUICK[command] ?? []].map((file) => `${COMMANDS}/${command}/${file}`);
}

/** Resolves the packages and strips the types, but scatters the code over many small files. */
async function bundle(scratch: string): Promise<void> {
  const entries = ["main", ...commands.flatMap(modulesOf)].map((module) => `${module}.ts`);
  const flags = ["--quiet", "--platform=browser", "--code-splitting", "--outdir", scratch];
  const args = ["bundle", ...flags, ...entries];
  const { success } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
  if (!success) throw new Error("cannot bundle main.ts");
}

function only(command: string, scratch: string): Plugin {
  const imports = modulesOf(command).map((module) => `import "./${module}.js";`);
  return {
    name: "only",
    transform(code, id) {
      if (id === `${scratch}/main.js`) return imports.join("") + code;
      // Rollup would drop the import of a module that has no side effects.
      const isWanted = modulesOf(command).some((module) => id === `${scratch}/${module}.js`);
      return isWanted ? { code, moduleSideEffects: "no-treeshake" } : undefined;
    },
    resolveDynamicImport(specifier) {
      const name = /commands\/([^/]+)\/mod\.js$/.exec(String(specifier))?.[1];
      return name && name !== command ? false : undefined;
    },
  };
}

/** Gathers what main.js always needs into main.js itself, as each file takes time to load. */
async function gather(scratch: string, folder: string, plugins: Plugin[] = []): Promise<void> {
  const input = `${scratch}/main.js`;
  const graph = await rollup({
    input,
    plugins,
    external: /^node:/,
    preserveEntrySignatures: false,
  });
  const { output } = await graph.generate({ chunkFileNames: "[hash].js" });
  await Deno.mkdir(folder, { recursive: true });
  await Promise.all(
    output.filter((file) => file.type === "chunk").map(async (chunk) => {
      // The offline binary's runtime parses nothing later than ES2022.
      const options = { format: "esm", target: "es2022", minify: true } as const;
      const { code } = await esbuild.transform(chunk.code, options);
      await Deno.writeTextFile(`${folder}/${chunk.fileName}`, code);
    }),
  );
}

const scratch = await Deno.realPath(await Deno.makeTempDir());
try {
  await bundle(scratch);
  for (const folder of ["dist/program", "dist/quick"]) {
    await Deno.mkdir(folder, { recursive: true });
    await Deno.remove(folder, { recursive: true });
  }
  await Promise.all([
    gather(scratch, "dist/program"),
    ...Object.keys(QUICK).map((name) =>
      gather(scratch, `dist/quick/${name}`, [only(name, scratch)])
    ),
  ]);
} finally {
  await Deno.remove(scratch, { recursive: true });
  await esbuild.stop();
}
