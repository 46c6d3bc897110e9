import assert from "node:assert/strict";
import { manyAgents } from "../support/agents.ts";
import { assertFails, freePort } from "../support/harness.ts";
import { answers, documented, interopTest, startServer } from "../support/programs.ts";

const [SHOP, LIB, OTHER] = ["shop", "lib", "other"].map((name) => `github.com/acme/${name}`);

interopTest("Vault, set up by trust's own commands, admits only the right agents", async (box) => {
  const runAs = await manyAgents(box);
  const address = `127.0.0.1:${freePort()}`;
  box.env.VAULT_ADDR = `http://${address}`;
  await startServer(
    box,
    `vault server -dev -dev-no-store-token -dev-root-token-id=root -dev-listen-address=${address}`,
    {
      isReady: ({ stdout }) =>
        stdout.includes("Root Token") && answers(`http://${address}/v1/sys/health`),
    },
  );
  async function apply(trust, pick = () => true) {
    const { stderr } = await box.spawn(["sh", "-ec", trust]).done;
    const lines = stderr.trim().split("\n");
    await box.sh(lines.slice(0, -1).filter(pick).join("\n"), { env: { VAULT_TOKEN: "root" } });
    return lines.at(-1);
  }
  const isRole = (line) => line.includes("/role/");
  const refused = async (login, claims) => assertFails(await runAs(login, claims), 2, /claim/);

  const login = await apply(documented("docs/clouds.md", "trust vault"));
  assert.ok(documented("docs/clouds.md", "auth/jwt/login").includes(login));
  assert.match((await runAs(login)).stdout, /^hvs\./);
  await refused(login, { team_id: "999" });
  await refused(login, { repo_urls: [SHOP, OTHER] });
  await refused(login, { repo_urls: [OTHER, SHOP] });
  await refused(login, { repo_urls: undefined });

  await apply(
    `cursor-id trust vault --aud vault --team 123 --repo ${SHOP} --repo ${LIB} > role.json`,
    isRole,
  );
  assertFails(await runAs(login, { repo_urls: [LIB, SHOP] }), 0);
  await refused(login, { repo_urls: [SHOP, OTHER] });
  await refused(login, { repo_urls: [SHOP, LIB, OTHER] });

  await apply(
    "cursor-id trust vault --aud vault --team 123 --sub 'service_account:*' > role.json",
    isRole,
  );
  assertFails(await runAs(login, { owner_service_account_id: "ci" }), 0);
  await refused(login, {});
});
