import { usageError } from "../../system/errors.ts";
import { unusableReply } from "../../system/http_request.ts";
import { fieldOf } from "../json_field.ts";
import { type SecretStore, textOfBase64 } from "../secret_store.ts";
import { askStore } from "../store_request.ts";
import { googleEndpoint } from "./endpoints.ts";
import type { GcpTarget } from "./settings.ts";

const FULL_NAME =
  /^projects\/\w[\w.:-]*(\/locations\/[a-z0-9-]+)?\/secrets\/[\w-]{1,255}\/versions\/[\w-]+$/;

const secretManager: SecretStore<string> = {
  parseName(typed, target: GcpTarget) {
    const project = target.project ?? /projects\/(\d+)/.exec(target.provider)?.[1];
    let name = typed.trim().replace(/^\/\/secretmanager\.googleapis\.com\//, "");
    if (!name.startsWith("projects/")) name = `projects/${project}/secrets/${name}`;
    if (!name.includes("/versions/")) name += "/versions/latest";
    if (FULL_NAME.test(name)) return name;
    throw usageError("not a secret's name", "write NAME, or projects/PROJECT/secrets/NAME");
  },
  async read(name, { env, credential, connection }) {
    const location = /^projects\/[^/]+\/locations\/([^/]+)/.exec(name)?.[1];
    const url = googleEndpoint(env, "secretmanager", `${name}:access`);
    if (location && url.hostname === "secretmanager.googleapis.com") {
      url.hostname = `secretmanager.${location}.rep.googleapis.com`;
    }
    const reply = await askStore(url, {
      ...connection,
      server: "Secret Manager",
      permission: "secretmanager.versions.access, as in roles/secretmanager.secretAccessor",
      headers: { Authorization: `Bearer ${credential}` },
    });
    const data = fieldOf(reply, "payload.data");
    if (typeof data !== "string") throw unusableReply(url, "holds no secret");
    return textOfBase64(data);
  },
};

export default secretManager;
