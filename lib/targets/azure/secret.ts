import { usageError } from "../../system/errors.ts";
import { unusableReply } from "../../system/http_request.ts";
import { parseAddress } from "../parsers.ts";
import type { SecretStore } from "../secret_store.ts";
import { askStore } from "../store_request.ts";

const keyVault: SecretStore<string> = {
  parseName(typed) {
    if (/^https?:\/\/[^/]+\/secrets\/[a-z\d-]{1,127}(\/[a-z\d]*)?$/i.test(typed.trim())) {
      return parseAddress(typed);
    }
    throw usageError("not a secret's address", "write https://VAULT.vault.azure.net/secrets/NAME");
  },
  scopeOf(address) {
    const national = /\.(vault\.(?:azure\.cn|usgovcloudapi\.net))$/.exec(new URL(address).hostname);
    return `https://${national?.[1] ?? "vault.azure.net"}/.default`;
  },
  async read(address, { credential, connection }) {
    const url = new URL(`${address}?api-version=7.4`);
    const { value } = await askStore(url, {
      ...connection,
      server: "Key Vault",
      permission: "the role Key Vault Secrets User, or Get on secrets in an access policy",
      headers: { Authorization: `Bearer ${credential}` },
    });
    if (typeof value !== "string") throw unusableReply(url, "holds no secret");
    return value;
  },
};

export default keyVault;
