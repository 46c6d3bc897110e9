import { toByteText } from "../../system/byte_text.ts";
import type { EnvChanges } from "../../system/env.ts";
import { attempt } from "../../system/errors.ts";
import type { ExecSession } from "../exec/session.ts";
import { credentialFile, gcloudFolder } from "./credential_file.ts";
import type { GcpTarget } from "../../targets/gcp/settings.ts";

/** The parts of gcloud's folder that hold settings. The rest is tokens, caches and logs. */
const GCLOUD_SETTINGS = ["active_config", "configurations", "virtenv"];

export async function prepare(target: GcpTarget, session: ExecSession): Promise<EnvChanges> {
  const { env, folder } = session;
  const file = await session.keepToken("gcp-token", { ...target, type: "oidc" });
  const content = toByteText(credentialFile(target, env, { file }));
  const path = folder.keep("gcp-credentials.json", content);
  // gcloud saves its access token in its folder, where the next agent on this disk would find it.
  folder.keep("gcloud/.keep", "");
  for (const name of GCLOUD_SETTINGS) {
    const theirs = attempt(() => Deno.realPathSync(`${gcloudFolder(env)}/${name}`));
    if (theirs) folder.link(`gcloud/${name}`, theirs);
  }
  const { project } = target;
  return {
    GOOGLE_APPLICATION_CREDENTIALS: path,
    CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE: path,
    CLOUDSDK_CONFIG: `${folder.path}/gcloud`,
    ...project && { CLOUDSDK_CORE_PROJECT: project, GOOGLE_CLOUD_PROJECT: project },
  };
}
