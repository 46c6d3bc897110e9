// Prints the tables of docs/performance.md. Arguments pick suites: deno task bench issue bridge
import { Sandbox } from "../support/harness.ts";
import { usePrograms } from "../support/programs.ts";
import { bridge } from "./bridge.ts";
import { aws, contention, issue, others, rateLimited } from "./identity.ts";
import { row } from "./measure.ts";
import { batch, serve } from "./verify.ts";

const SUITES = {
  issue,
  contention,
  "rate-limited": rateLimited,
  aws,
  serve,
  batch,
  bridge,
  others,
};

row("Work", "cursor-id", "Beside", "Peer", "Ratio", "Peak memory");
row(...Array(6).fill("---"));
for (const name of Deno.args.length > 0 ? Deno.args : Object.keys(SUITES)) {
  const box = new Sandbox();
  try {
    usePrograms(box);
    await SUITES[name](box);
  } finally {
    await box.close();
  }
}
Deno.exit();
