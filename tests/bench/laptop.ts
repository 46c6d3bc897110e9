import assert from "node:assert/strict";
import { sleep } from "../../lib/system/deadline.ts";
import { allowWatcher } from "../support/bridge.ts";
import { signIn } from "../support/cursor_home.ts";
import { Laptop } from "../support/laptop.ts";
import { cursorId, mb, median, ms, peakMb, row, timeAll } from "./measure.ts";

/** 50 repositories with ten checkouts each. Every repository declares a server of its own. */
async function laptop(box) {
  const home = new Laptop(box);
  allowWatcher(box);
  const origin = box.serve(() => new Response(null, { status: 401 }));
  for (let i = 0; i < 50; i++) {
    await home.repository(`r${i}`, { [`docs${i}`]: { url: `${origin}/${i}` } });
    for (let j = 1; j < 10; j++) await home.addWorktree(`r${i}-${j}`, `r${i}`);
    for (const name of [`r${i}`, `r${i}-1`]) home.save(name, { [`docs${i}`]: signIn(name) });
  }
  async function measure(work, line) {
    const [took] = await timeAll(box, [cursorId(box, line)], { rounds: 9 });
    row(`${work}, 500 worktrees`, ms(took), "", "", "", mb(await peakMb(box, cursorId(box, line))));
  }
  assert.equal((await box.json("mcp setup --all --dry-run")).plan.link.length, 500);
  await measure("The plan of `mcp setup`", "mcp setup --all --dry-run");
  await home.setup(["--all"]);
  await measure("The plan once all are linked", "mcp setup --all --dry-run");
  await measure("`mcp list`", "mcp list");

  const waits = [];
  for (let i = 0; i < 9; i++) {
    await sleep(2000 + 37 * i);
    await home.addWorktree(`new${i}`, `r${i}`);
    const start = performance.now();
    while (!home.isLinked(`new${i}`)) await sleep(5);
    waits.push(performance.now() - start);
  }
  row("Linking a new worktree, 500 worktrees", ms(median(waits)), "", "", "", "");
}

export const SUITES = { laptop };
