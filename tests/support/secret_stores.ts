// Targets files with variables, and a stand-in for every secret manager.
import { SECRET } from "./harness.ts";
import { fakeSts } from "./sts.ts";
import { everyKind, fakeClouds } from "./targets.ts";

export function writeEnv(box, env, targets) {
  return box.write(".cursor/identity.jsonc", { targets, env });
}

/** Gives the sandbox a cache of its own in memory. For Linux alone. */
export function cacheInMemory(box) {
  const dir = Deno.makeTempDirSync({ dir: "/dev/shm", prefix: "cid-" });
  box.defer(() => Deno.removeSync(dir, { recursive: true }));
  return box.env.CURSOR_ID_CACHE_DIR = dir;
}

/** The files under the sandbox that hold a planted secret. */
export async function filesWithSecrets(box, text = SECRET) {
  return (await box.sh(`find . -type f -exec grep -l ${text} {} + || true`)).split("\n")
    .filter(Boolean);
}

/**
 * Starts the emulator, the clouds' token endpoints and their secret managers, which all serve
 * `secrets` by the last part of the name. One that is a function makes the reply itself. `reads`
 * records each request for a secret.
 */
export async function fakeStores(box, secrets = {}) {
  const emulator = await box.emulator({ burst: 1e6, mintsPerMinute: 1e6 });
  const clouds = fakeClouds(box);
  const forms = fakeSts(box);
  const reads = [];
  const url = box.serve(async (request) => {
    const { pathname, search } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const text = await request.text();
    if (pathname.endsWith("/login")) {
      return fetch(clouds.url + pathname, { method: "POST", body: text });
    }
    if (pathname.startsWith("/v1/sys/")) {
      return Response.json({ data: { type: "kv", path: "kv/", options: { version: "2" } } });
    }
    const body = text ? JSON.parse(text) : {};
    const name = (body.SecretId ?? body.Name ?? pathname.replace(/\/versions\/.*/, ""))
      .split(/[/:]/).at(-1);
    const read = { name, path: pathname + search, headers, body };
    reads.push(read);
    const value = typeof secrets[name] === "function" ? await secrets[name](read) : secrets[name];
    if (value instanceof Response) return value;
    if (value === undefined) {
      return headers["x-amz-target"]
        ? Response.json({ __type: "ResourceNotFoundException", Message: "not here" }, {
          status: 400,
        })
        : Response.json({ error: { message: "not here" } }, { status: 404 });
    }
    const isBinary = value instanceof Uint8Array;
    const base64 = Buffer.from(value).toString("base64");
    if (body.SecretId) {
      return Response.json(isBinary ? { SecretBinary: base64 } : { SecretString: value });
    }
    if (body.Name) return Response.json({ Parameter: { Value: value } });
    if (pathname.endsWith(":access")) return Response.json({ payload: { data: base64 } });
    if (pathname.startsWith("/secrets/")) return Response.json({ value });
    return Response.json({ data: { data: JSON.parse(value) } });
  });
  box.env.AWS_ENDPOINT_URL_STS = box.env.AWS_ENDPOINT_URL;
  box.env.AWS_ENDPOINT_URL = url;
  box.env.CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER = `${url}/`;
  const { dev, data, entra, secrets: vault, code: { git: _, docker: __, ...code } } = everyKind(
    clouds.url,
  );
  const targets = { dev, data, entra, code, vault: { ...vault, address: url } };
  return { url, reads, forms, clouds, emulator, targets };
}

/** One variable from Secrets Manager for each of `values`, with these other keys. */
export async function withVariables(box, values, keys = {}) {
  const stores = await fakeStores(box, values);
  const env = Object.keys(values).map((
    name,
  ) => [name, { target: "dev", secret: name, ...keys[name] }]);
  writeEnv(box, Object.fromEntries(env), { dev: stores.targets.dev });
  return stores;
}

/** What `exec` adds to a command's variables, unmasked. */
export async function variablesOf(box, flags = [], options = {}) {
  const script = "console.log(JSON.stringify(Deno.env.toObject()))";
  const command = ["exec", "--no-mask", ...flags, "--", Deno.execPath(), "eval", script];
  const all = JSON.parse(await box.ok(command, { ...options, printsSecrets: true }));
  return Object.fromEntries(Object.entries(all).filter(([name]) => name.startsWith("V_")));
}
