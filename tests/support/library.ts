// The library as a service gets it: packed as a release does, installed, and imported by name.
import assert from "node:assert/strict";
import { buildLibrary } from "../../tools/build_library.ts";
import { ROOT } from "./harness.ts";
import { CLIENTS, documented } from "./programs.ts";

export const AUD = "https://api.example.com";

let built;

/** Makes the folder `service`, and returns options to run in it. */
export async function install(box, manifest = { type: "module" }) {
  await (built ??= buildLibrary());
  box.write("service/package.json", manifest);
  const line = documented("docs/library.md", "npm install").trim();
  assert.equal(documented("docs/install.md", "cursor-id-library").trim(), line);
  await box.sh(
    `mkdir -p package/dist package/tools; cp -r '${ROOT}/dist/library' package/dist
    cp '${ROOT}/tools/cursor-id' package/tools; cp '${ROOT}/package.json' package
    tar -czf cursor-id-0.tgz package; sh '${ROOT}/tools/pack_library.sh' cursor-id-0.tgz
    cd service; ${
      line.replace(/RELEASE\S+/, "../cursor-id-library-0.tgz")
    } --offline --no-audit --loglevel error
    cp '${ROOT}'/examples/*.?s .
    for name in express fastify hono @hono @modelcontextprotocol; do
      ln -s '${CLIENTS}'/node_modules/$name node_modules
    done`,
  );
  return { cwd: box.path("service") };
}
