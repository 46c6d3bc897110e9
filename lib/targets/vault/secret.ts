import { usageError } from "../../system/errors.ts";
import { unusableReply } from "../../system/http_request.ts";
import { isObject, type JsonObject } from "../../system/json.ts";
import { fieldOf } from "../json_field.ts";
import type { SecretStore, StoreAccess } from "../secret_store.ts";
import { askStore } from "../store_request.ts";
import type { VaultTarget } from "./settings.ts";

/** Reading from any other engine would make a credential whose lease nobody renews. */
const KV_ENGINES = ["kv", "generic"];

/** A secret is named as for `vault kv get`, and is read as a JSON object. */
const kv: SecretStore<string> = {
  parseName(typed) {
    const path = typed.trim().replace(/^\/+|\/+$/g, "");
    const parts = path.split("/");
    const isPlain = parts.every((part) =>
      /^[^\p{Cc}\p{Cs}]+$/u.test(part) && !/^\.\.?$/.test(part)
    );
    if (parts.length > 1 && isPlain && path.length <= 1024) return path;
    throw usageError("not a secret's path", "write MOUNT/PATH, as for vault kv get");
  },
  async read(path, access: StoreAccess<string, VaultTarget>) {
    const eitherPath = `${path}, with data/ after the mount for KV version 2`;
    const mount = await get(`sys/internal/ui/mounts/${path}`, eitherPath, access);
    if (!KV_ENGINES.includes(String(mount.type))) {
      throw usageError(`${path} is not in a KV engine`, "only KV secrets can be variables");
    }
    if (fieldOf(mount, "options.version") !== "2") {
      return JSON.stringify(await get(path, path, access));
    }
    const dataPath = `${mount.path}data/${path.slice(String(mount.path).length)}`;
    return JSON.stringify((await get(dataPath, dataPath, access)).data ?? {});
  },
};

async function get(
  path: string,
  policyPath: string,
  { target: { address, namespace }, credential, connection }: StoreAccess<string, VaultTarget>,
): Promise<JsonObject> {
  const url = new URL(`${address}/v1/${path.split("/").map(encodeURIComponent).join("/")}`);
  const { data } = await askStore(url, {
    ...connection,
    server: "Vault",
    permission: `a policy with "read" on ${policyPath}`,
    headers: { "X-Vault-Token": credential, ...namespace && { "X-Vault-Namespace": namespace } },
  });
  if (!isObject(data)) throw unusableReply(url, "holds no data");
  return data;
}

export default kv;
