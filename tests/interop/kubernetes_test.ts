import assert from "node:assert/strict";
import { manyAgents } from "../support/agents.ts";
import { assertFails, freePort } from "../support/harness.ts";
import {
  answers,
  documented,
  interopTest,
  makeCertificate,
  startServer,
} from "../support/programs.ts";

const [SHOP, LIB] = ["shop", "lib"].map((name) => `github.com/acme/${name}`);

const CASES = {
  "the documented rule": {
    trust: () => documented("docs/clouds.md", "trust kubernetes"),
    refused: [{ team_id: "999" }, { team_id: undefined }, { repo_urls: [SHOP, LIB] }, {
      repo_urls: undefined,
    }],
  },
  "wildcards and --exact-repos": {
    trust: () =>
      `cursor-id trust kubernetes --aud k8s --team 123 --sub 'user:*' --sub 'a:"b' --exact-repos \
      --repo ${SHOP} --repo 'github.com/acme/s*' > authentication.json`,
    refused: [{ owner_service_account_id: "ci" }, { repo_urls: [SHOP, "githubXcom/acme/s"] }, {
      repo_urls: [`${SHOP}2`],
    }],
  },
};

for (const [name, { trust, refused }] of Object.entries(CASES)) {
  interopTest(
    `kube-apiserver and kubectl admit only the right agents under ${name}`,
    async (box) => {
      const runAs = await manyAgents(box, await makeCertificate(box));
      const { stderr } = await box.spawn([
        "sh",
        "-ec",
        trust().replace("kubernetes", "kubernetes --ca-file ca.crt"),
      ]).done;
      const line = (start) => stderr.split("\n").find((line) => line.startsWith(start));

      const [etcd, peer, port] = [
        `http://127.0.0.1:${freePort()}`,
        `http://127.0.0.1:${freePort()}`,
        freePort(),
      ];
      await startServer(
        box,
        `etcd --data-dir etcd-data --listen-client-urls ${etcd} --advertise-client-urls ${etcd} \
      --listen-peer-urls ${peer} --initial-advertise-peer-urls ${peer} --initial-cluster default=${peer}`,
        { isReady: () => answers(`${etcd}/health`) },
      );
      box.write("tokens.csv", "admin-token,admin,1,system:masters\n");
      await box.sh(
        `kubectl config set-cluster c --server https://127.0.0.1:${port} --certificate-authority ca.crt --embed-certs
      kubectl config set-credentials admin --token admin-token
      kubectl config set-context c --cluster c --user admin; kubectl config use-context c`,
      );
      await startServer(
        box,
        `kube-apiserver --etcd-servers=${etcd} --bind-address=127.0.0.1 --secure-port=${port} \
      --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
      --service-account-issuer=https://127.0.0.1:${port} --service-account-key-file=tls.key \
      --service-account-signing-key-file=tls.key --service-cluster-ip-range=127.9.0.0/24 --token-auth-file=tokens.csv \
      --authorization-mode=RBAC --authentication-config=authentication.json`,
        {
          isReady: async () =>
            (await box.spawn([
              "sh",
              "-c",
              "kubectl get --raw /readyz && kubectl get namespace default",
            ]).done).status === 0,
        },
      );
      // With no controller manager, nothing fills in the aggregated role.
      await box.sh(line("kubectl create rolebinding").replace("view", "system:aggregate-to-view"));

      const client = documented("docs/clouds.md", "set-credentials");
      assert.ok(client.replace(/ \\\n */g, " ").includes(line("kubectl config")));
      assertFails(await runAs(client), 0);
      for (const claims of refused) {
        assertFails(await runAs(client, claims), 1, /Unauthorized|logged in/);
      }
    },
  );
}
