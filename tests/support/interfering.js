// Runs the built cursor-id, and interferes once, when it renames something to the file TARGET: it
// first renames SAVE there as another program would, and with KILL it is killed just afterwards.
import { interceptRenames } from "./renames.js";

const { TARGET, SAVE, KILL } = Deno.env.toObject();
const { renameSync } = Deno;
const undo = interceptRenames({
  before(target) {
    if (target === TARGET && SAVE) renameSync(SAVE, TARGET);
  },
  after(target) {
    if (target !== TARGET) return;
    if (KILL) Deno.kill(Deno.pid, "SIGKILL");
    undo();
  },
});
await import("../../dist/program/main.js");
