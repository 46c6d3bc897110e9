// A peer for the benchmark of verify --batch.
import { createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import process from "node:process";
import { createVerifier } from "fast-jwt";

const [jwk, lines] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const key = createPublicKey({ key: JSON.parse(jwk), format: "jwk" }).export({
  type: "spki",
  format: "pem",
});
const verify = createVerifier({ key, algorithms: ["RS256"], allowedAud: "api" });
console.log(lines.trim().split("\n").map((token) => JSON.stringify(verify(token))).join("\n"));
