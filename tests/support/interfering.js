// Runs the built cursor-id, and interferes once, when it renames something to the file TARGET: it
// first renames SAVE there as another program would, and with KILL it is killed just afterwards.
// With ASIDE, names cannot be exchanged, and it acts "before" or "after" TARGET is moved aside.
import { interceptRenames } from "./renames.js";

const { TARGET, SAVE, KILL, ASIDE } = Deno.env.toObject();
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
if (ASIDE) {
  undo();
  Deno.dlopen = () => {
    throw new Error("Invalid argument (os error 22)");
  };
  Deno.renameSync = (from, to) => {
    if (from !== TARGET) return renameSync(from, to);
    Deno.renameSync = renameSync;
    if (SAVE && ASIDE === "before") renameSync(SAVE, TARGET);
    renameSync(from, to);
    if (SAVE && ASIDE === "after") renameSync(SAVE, TARGET);
    if (KILL) Deno.kill(Deno.pid, "SIGKILL");
  };
}
await import("../../dist/program/main.js");
