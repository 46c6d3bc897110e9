import { assertFails, ROOT, test } from "./support/harness.ts";

test("the import check refuses a circle through a type or a lazy import", async (box) => {
  box.write("main.ts", 'import "./lib/system/a.ts";');
  for (const entry of ["mod.ts", "library/node.ts", "library/edge.ts", "library/testing.ts"]) {
    box.write(`lib/${entry}`, "");
  }
  box.write("lib/system/a.ts", 'import "./b.ts";\nexport type A = 1;');
  const command = [Deno.execPath(), "run", "-A", "--no-config", `${ROOT}/tools/check_imports.ts`];
  for (
    const [source, status, pattern] of [
      ["", 0, /^$/],
      ['import type { A } from "./a.ts";', 1, /a circle: system.a.ts → system.b.ts/],
      ['() => import("./a.ts");', 1, /a circle/],
      ["export type A = 2;", 1, /both export a type named A/],
      ['import "../mod.ts";', 1, /imports lib.mod.ts/],
    ]
  ) {
    box.write("lib/system/b.ts", source);
    assertFails(await box.spawn(command).done, status, pattern);
  }
});
