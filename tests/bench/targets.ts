import { AS_ROOT, startVault } from "../support/vault_server.ts";
import { fakeSts, ROLE } from "../support/sts.ts";
import { asVault, everyKind, fakeClouds, SETUP, writeTargets } from "../support/targets.ts";
import {
  cursorId,
  emptyProgram,
  ms,
  row,
  shell,
  speed,
  startUp,
  timeAll,
  times,
} from "./measure.ts";

async function setUp(box) {
  await box.emulator({ burst: 1e6, mintsPerMinute: 1e6 });
  const { url } = fakeClouds(box);
  fakeSts(box);
  writeTargets(box, everyKind(url));
  await box.ok("setup");
  box.env.VAULT_ADDR = url;
  return url;
}

/** Each call as its tool makes it. git's and docker's need a shell for their input; so does the peer. */
async function helpers(box) {
  await setUp(box);
  await startUp(box, {
    "cached `token`": cursorId(box, "token code"),
    "cached AWS helper": cursorId(box, `helper aws --targets ${box.path(SETUP)}/targets.json dev`),
    "cached Vault helper, under a shell": asVault(box, `${box.path(SETUP)}/vault-token-helper get`)
      .split(" "),
  }, 150);

  const empty = emptyProgram(box);
  const inputs = { git: "protocol=https\nhost=git.test\npath=acme/a\n", docker: "registry.test" };
  for (const [tool, input] of Object.entries(inputs)) {
    const fed = (
      command,
    ) => ["/bin/sh", "-c", `exec "$@" < ${box.write(tool, input)}`, "sh", ...command];
    const helper = tool === "git"
      ? cursorId(box, "helper git get")
      : [box.path(`${SETUP}/bin/docker-credential-cursor-id`), "get"];
    const [peer, ours] = await timeAll(box, [fed(empty.command), fed(helper)], { rounds: 150 });
    row(
      `cached ${tool} helper`,
      ms(ours),
      empty.name,
      ms(peer),
      `${times(ours / peer)} its time`,
      "",
    );
  }
}

async function setup(box) {
  const url = await setUp(box);
  await startUp(box, {
    "`setup`, 7 targets, repeated": cursorId(box, "setup"),
    "`token --fresh`": cursorId(box, "token code --fresh"),
    "`exec --target dev -- true`": cursorId(box, "exec --target dev -- true"),
    "`exec --target entra -- true`": cursorId(box, "exec --target entra -- true"),
  }, 40);
  const many = Array.from(
    { length: 193 },
    (_, i) => [`role-${i}`, { type: "aws", role: ROLE + i }],
  );
  writeTargets(box, { ...everyKind(url), ...Object.fromEntries(many) });
  const profiles = Array.from(
    { length: 5000 },
    (_, i) => `[profile p${i}]\nregion = a\nsso_role_name = r\n`,
  );
  box.write("home/.aws/config", profiles.join(""));
  await startUp(box, {
    "`setup`, 200 targets beside 5,000 profiles": cursorId(box, "setup"),
    "cached `token`, of 200 targets": cursorId(box, "token code"),
    "`exec --target dev -- true`, 5,000 profiles": cursorId(box, "exec --target dev -- true"),
  }, 30);
}

async function vault(box) {
  await box.emulator({ burst: 1e6, mintsPerMinute: 1e6 });
  await startVault(box);
  await box.sh(
    `vault kv put secret/a a=1
    echo 'path "secret/*" { capabilities = ["read"] }' | vault policy write read -
    cursor-id trust vault --aud vault --team 123 --name agent --token-policy read >role.json 2>steps
    sh -e steps`,
    AS_ROOT,
  );
  writeTargets(box, { secrets: everyKind(box.env.VAULT_ADDR).secrets });
  await box.ok("setup");
  Object.assign(box.env, await box.json("setup --print-env"));
  const login =
    `curl -sSf --unix-socket "$CURSOR_AGENT_SOCKET" -H 'Content-Type: application/json' \
    -d '{"aud":"vault"}' http://cursor-agent/v1/tokens/oidc | jq -je .token |
    VAULT_CONFIG_PATH=/dev/null vault write -field=token auth/cursor/login role=agent jwt=-`;
  const get = "vault kv get secret/a";
  const commands = [shell(`VAULT_TOKEN=$(${login}) ${get}`), shell(get)];
  const [peer, ours] = await timeAll(box, commands, { rounds: 30 });
  row(
    "`vault kv get` after `setup`",
    ms(ours),
    "a login by `curl \\| jq` first",
    ms(peer),
    speed(ours, peer),
    "",
  );
}

export const SUITES = { helpers, setup, vault };
