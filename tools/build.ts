import * as esbuild from "esbuild";

const result = await new Deno.Command(Deno.execPath(), {
  args: ["bundle", "--quiet", "--platform=browser", "main.ts"],
  stderr: "inherit",
}).output();
const { code } = await esbuild.transform(result.stdout, {
  target: "es2022",
  minify: true,
  format: "esm",
});
Deno.mkdirSync("dist", { recursive: true });
Deno.writeTextFileSync("dist/cursor-id.js", code);
await esbuild.stop();
