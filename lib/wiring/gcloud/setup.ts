import { attempt } from "../../system/errors.ts";
import { absolutePath } from "../../system/paths.ts";
import type { GcpTarget } from "../../targets/gcp/settings.ts";
import { issueCommand } from "../hooks.ts";
import { contentEditor } from "../setup/content_editor.ts";
import {
  type EditedFile,
  type Editor,
  type Machine,
  type NonEmpty,
  ownFile,
  type SetupEdit,
  type Variable,
  type Wiring,
} from "../setup/wiring.ts";
import { credentialFile, gcloudFolder } from "./credential_file.ts";
import { forgetfulDatabase, TRIGGER_NAME } from "./token_cache.ts";

/** A credential file for each target. The first is the default, unless the user has signed in. */
export function wire(targets: NonEmpty<GcpTarget>, machine: Machine): Wiring {
  const pathOf = (name: string) => `${machine.folder}/${name}.gcp.json`;
  const edits: SetupEdit[] = targets.map((target) => {
    const source = { executable: { command: executable(target) } };
    return ownFile(
      pathOf(target.name),
      credentialFile(target, machine.env, source),
    );
  });
  const variables: Variable[] = [{ name: "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", value: "1" }];
  const notes: string[] = [];
  const [{ name, project }] = targets;
  const path = pathOf(name);
  const instead = `stays; for ${name}, use: cursor-id exec --target ${name} -- COMMAND`;

  const gcloud = absolutePath(gcloudFolder(machine.env));
  if (attempt(() => Deno.statSync(`${gcloud}/application_default_credentials.json`))) {
    notes.push(`your Google application default sign-in ${instead}`);
  } else {
    const onlyWith = { name: "GOOGLE_APPLICATION_CREDENTIALS", value: path };
    variables.push(onlyWith);
    if (project) variables.push({ name: "GOOGLE_CLOUD_PROJECT", value: project, onlyWith });
  }

  const active = machine.env("CLOUDSDK_ACTIVE_CONFIG_NAME") ??
    machine.read(`${gcloud}/active_config`).trim();
  const settings = machine.read(`${gcloud}/configurations/config_${active || "default"}`);
  const isSet = (key: string) =>
    new RegExp(`^[ \\t]*${key}[ \\t]*[=:][ \\t]*\\S`, "m").test(settings);
  if (isSet("account") || isSet("credential_file_override")) {
    notes.push(`your gcloud account ${instead}`);
  } else {
    const onlyWith = { name: "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", value: path };
    variables.push(onlyWith);
    if (project && !isSet("project")) {
      variables.push({ name: "CLOUDSDK_CORE_PROJECT", value: project, onlyWith });
    }
    // Its log files hold what it prints, which can be a token.
    variables.push({ name: "CLOUDSDK_CORE_DISABLE_FILE_LOGGING", value: "true", onlyWith });
    edits.push(...editedFiles(machine).map((file) => ({ ...file, lines: [] })));
  }
  return { edits, variables, notes };
}

export function editedFiles({ env }: Machine): EditedFile[] {
  return [{ path: `${absolutePath(gcloudFolder(env))}/access_tokens.db`, editor: "gcloud" }];
}

/** Puts the database of token_cache.ts in place of gcloud's, or takes it away. */
export const edit: Editor = contentEditor((current, { wanted }) => {
  const isOurs = current?.includes(TRIGGER_NAME);
  if (wanted) return isOurs ? current : forgetfulDatabase();
  return isOurs ? undefined : current;
});

/** Google splits the command at spaces, and those of its libraries that can keep "…" together. */
function executable(target: GcpTarget): string {
  // The file leaves Google's limit at its 30 s.
  const words = [...issueCommand(target, "gcp"), "--timeout=25s"];
  // Without a service account, Google's token ends when the agent's does.
  if (!target.service_account) words.push("--min-ttl=4m");
  return words.map((word) => /[\s']/.test(word) ? `"${word}"` : word).join(" ");
}
