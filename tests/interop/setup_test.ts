import assert from "node:assert/strict";
import { createLocalJWKSet } from "jose";
import { agentClaims } from "../../lib/emulator/agent.ts";
import { startIssuer } from "../../lib/emulator/issuer.ts";
import { parseJsonc } from "../../lib/system/jsonc.ts";
import { CURSOR_TOKEN, cursorGitRules } from "../support/agent_home.ts";
import { agentCloudTest, assertNoCredentialOnDisk, fakeStorage } from "../support/cloud_clients.ts";
import { assertFails, freePort, ROOT } from "../support/harness.ts";
import { startCluster } from "../support/kubernetes_server.ts";
import { nodeSocket } from "../support/node_socket.ts";
import { answers, CLIENTS, documented, makeCertificate, startServer } from "../support/programs.ts";
import { callerSts } from "../support/sts.ts";
import { everyKind, fakeClouds, SETUP, writeTargets } from "../support/targets.ts";
import { useTofu } from "../support/tofu.ts";
import { AS_ROOT, startVault } from "../support/vault_server.ts";

const KUBERNETES_CLIENTS = [
  `${ROOT}/.tools/python-kubernetes/bin/python ${CLIENTS}/kubernetes_client.py`,
  `node --no-warnings ${CLIENTS}/kubernetes.js`,
];

const guide = (marker) => documented("docs/clouds.md", marker);

/** Gives the sandbox a new socket, with an agent of this team behind it. */
async function becomeAgent(box, issuer, team) {
  box.env.CURSOR_AGENT_SOCKET = box.path(`${team}.sock`);
  const claims = agentClaims({
    repo_urls: ["127.0.0.1/acme/shop"],
    team_id: team,
    owner_user_id: team,
    cloud_agent_id: `bc-${team}`,
  });
  await nodeSocket(box, async (response, { body: { aud } }) => {
    const iat = Math.floor(Date.now() / 1000);
    const token = await issuer.sign({ ...claims, aud, iat, nbf: iat - 5, exp: iat + 300 });
    response.end(JSON.stringify({ token }));
  });
}

/** Serves `answer` to whoever has one of the broker's tokens, and records their teams. */
function guarded(box, issued, answer) {
  const teams = new Set();
  const url = box.serve((request) => {
    const basic = request.headers.get("authorization")?.split(" ")[1] ?? "";
    const claims = issued.get(atob(basic).split(":")[1]);
    if (claims?.aud === "broker") return teams.add(claims.team_id), answer(request);
    return new Response(null, { status: 401, headers: { "WWW-Authenticate": 'Basic realm="t"' } });
  });
  return { url, teams };
}

/**
 * git's own server, behaving as GitHub does: it ignores letter case, and hides a repository from a
 * token that does not reach it. Cursor's token reaches acme/shop, and the broker's reaches acme/lib.
 */
async function startGit(box, issued) {
  await box.sh(`git init -q source; cd source; echo hello > file; git add .; git commit -qm start
    for name in lib shop; do git clone -q --bare . ../served/acme/$name; done`);
  const git = { teams: new Set(), cursorToken: CURSOR_TOKEN };
  git.url = box.serve(async (request) => {
    const { pathname, searchParams } = new URL(request.url);
    const password = atob(request.headers.get("authorization")?.split(" ")[1] ?? "").split(":")[1];
    const claims = issued.get(password);
    if (claims?.aud !== "broker" && password !== git.cursorToken) {
      return new Response(null, {
        status: 401,
        headers: { "WWW-Authenticate": 'Basic realm="t"' },
      });
    }
    const name = /^\/acme\/(\w+)/.exec(pathname.toLowerCase())?.[1];
    if (name !== (claims ? "lib" : "shop")) return new Response(null, { status: 404 });
    if (claims) git.teams.add(claims.team_id);
    const asked = searchParams.get("service");
    const service = asked ?? pathname.split("/").at(-1);
    const input = box.write(
      `git-${crypto.randomUUID()}`,
      new Uint8Array(await request.arrayBuffer()),
    );
    await box.sh(`${service} --stateless-rpc ${asked ? "--advertise-refs" : ""} \
      served/acme/${name} < ${input} > ${input}.out`);
    const start = `# service=${service}\n`;
    const preamble = asked ? `${(start.length + 4).toString(16).padStart(4, "0")}${start}0000` : "";
    return new Response(new Blob([preamble, Deno.readFileSync(`${input}.out`)]), {
      headers: { "Content-Type": `application/x-${service}-${asked ? "advertisement" : "result"}` },
    });
  });
  return git;
}

/** As Cursor does about hourly: its rules go, and come back at the end with a new token. */
async function renewCursorsRules(box, git, token) {
  const section = (token) => cursorGitRules(git.url, token)[0][0].replace(/\.insteadOf$/, "");
  await box.sh(`git config --global --remove-section '${section(git.cursorToken)}' || true`);
  git.cursorToken = token;
  for (const [key, value] of cursorGitRules(git.url, token)) {
    await box.sh(`git config --global --add '${key}' '${value}'`);
  }
}

async function startRegistry(box, issued) {
  const addr = `127.0.0.1:${freePort()}`;
  const storage = { filesystem: { rootdirectory: box.path("registry") } };
  box.write("registry.yml", { version: "0.1", storage, http: { addr, relativeurls: true } });
  await startServer(box, "docker-registry serve registry.yml", {
    isReady: () => answers(`http://${addr}/v2/`),
  });
  return guarded(box, issued, async (request) => {
    const { method, headers } = request;
    const body = request.body && await request.arrayBuffer();
    return fetch(request.url.replace(/\/\/[^/]+/, `//${addr}`), { method, headers, body });
  });
}

async function startVaultWithRole(box) {
  await startVault(box);
  await box.sh(
    `vault audit enable file file_path="$PWD/audit.log"
    vault kv put secret/shop password=swordfish
    echo 'path "secret/*" { capabilities = ["read"] }' | vault policy write read -
    cursor-id trust vault --aud vault --team 123 --team 456 --name agent --token-policy read \
      --ca-file ca.crt > role.json 2> steps; grep -v 'cursor-id issue' steps | sh -e`,
    AS_ROOT,
  );
  const address = box.env.VAULT_ADDR;
  delete box.env.VAULT_ADDR;
  const logins = () =>
    box.read("audit.log").trim().split("\n").map(JSON.parse)
      .filter(({ type, request }) => type === "response" && request.path === "auth/cursor/login")
      .map(({ response }) => response.auth.display_name);
  return { address, logins };
}

async function startKubernetes(box) {
  const { KUBECONFIG } = Object.assign(box.env, { KUBECONFIG: box.path("admin.kubeconfig") });
  await box.sh(`cursor-id trust kubernetes --aud k8s --team 123 --team 456 --ca-file ca.crt \
    > authentication.json`);
  await startCluster(box, "kube-apiserver");
  delete box.env.KUBECONFIG;
  await box.sh("rm -rf home/.kube");
  return /server: (.*)/.exec(box.read(KUBECONFIG))[1];
}

agentCloudTest(
  "after only setup, each real tool works for an agent and for the next",
  async (box) => {
    const issuer = await startIssuer({ tls: await makeCertificate(box) });
    box.defer(issuer.close);
    box.env.CURSOR_ID_ISSUER = issuer.url;
    const keySet = JSON.parse(await box.sh(`curl -fsS --cacert ca.crt ${issuer.url}/keys`));
    const { url, issued } = fakeClouds(box, { keys: createLocalJWKSet(keySet) });
    callerSts(box);
    fakeStorage(box, issued);
    const [git, registry] = [await startGit(box, issued), await startRegistry(box, issued)];
    const vault = await startVaultWithRole(box);
    const server = await startKubernetes(box);
    const api = box.serve((request) =>
      new Response(`${request.headers.get("authorization").slice(0, 10)}\n`)
    );

    const host = new URL(registry.url).host;
    const local = (text) =>
      text.replaceAll("https://vault.example", vault.address).replaceAll(
        "https://k8s.example",
        server,
      )
        .replaceAll("https://broker.example", url).replaceAll("https://github.com", git.url)
        .replaceAll("registry.example", host).replaceAll("https://api.example", api);
    const { targets } = parseJsonc(local(box.read(`${ROOT}/examples/.cursor/identity.jsonc`)));
    const prod = { ...targets.dev, role: "arn:aws:iam::210987654321:role/prod" };
    const cluster = parseJsonc(`{${local(guide('"type": "kubernetes"'))}}`).cluster;
    writeTargets(box, { ...targets, prod, cluster }, "project");
    box.write("project/.cursor/ca.pem", box.read("ca.crt"));
    // A login shell resets PATH. The helper would save any password that it is shown.
    box.write("home/.profile", `PATH='${box.env.PATH}'\n${box.read("home/.profile")}`);
    await renewCursorsRules(box, git, "ghs_before");
    await box.sh("git config --global credential.helper store; tar cf layer.tar ca.crt");
    await box.ok("setup", { cwd: box.path("project") });
    await box.sh("rm -r project");

    for (const team of ["123", "456"]) {
      await becomeAgent(box, issuer, team);
      if (team === "456") await renewCursorsRules(box, git, "ghs_after");
      Deno.mkdirSync(box.path(team));
      const shell = (script) =>
        box.sh('exec bash -lec "$SCRIPT"', { cwd: box.path(team), env: { SCRIPT: local(script) } });

      assert.deepEqual((await shell(guide("--profile prod"))).match(/arn:[^@]+/g), [
        `arn:aws:iam::123456789012:role/dev/bc-${team}`,
        `arn:aws:iam::210987654321:role/prod/bc-${team}`,
      ]);
      assert.equal(await shell("gcloud storage ls 2>&1"), `gs://acme-data-${team}/\n`);
      assert.match(await shell("gcloud auth print-access-token"), new RegExp(`-${team}-`));
      const gets = await shell(`for i in $(seq 20); do ${guide("vault kv get")} done`);
      assert.equal(gets, "swordfish".repeat(20));
      assert.deepEqual(vault.logins().filter((name) => name.endsWith(team)), [
        `cursor-user:${team}`,
      ]);
      assert.match(await shell(guide("kubectl auth whoami")), new RegExp(`cursor:user:${team}`));
      for (
        const client of [
          "kubectl auth whoami",
          ...KUBERNETES_CLIENTS.map((it) => `${it} whoami`),
        ]
      ) {
        assert.match(await shell(client), new RegExp(`cursor:user:${team}`));
      }
      await shell(`crane append -f ../layer.tar -t registry.example/shop:${team}`);
      assert.match(await shell(guide("git clone")), new RegExp(`^${team}$`, "m"));
      assert.equal(box.read(`${team}/lib/file`), "hello\n");
      const lib = [
        "git@127.0.0.1:acme/lib.git",
        "ssh://git@127.0.0.1/Acme/lib",
        `${git.url}/acME/LIB`,
      ];
      await shell(
        `export GIT_SSH_COMMAND=false; for url in ${lib.join(" ")}; do git ls-remote $url; done
      git clone -q https://github.com/acme/shop
      for name in lib shop; do git -C $name push -q origin HEAD:refs/heads/${team}; done`,
      );
      await box.sh(
        `for name in lib shop; do git -C served/acme/$name rev-parse -q --verify ${team}; done`,
      );
      for (const { teams } of [git, registry]) {
        assert.deepEqual([...teams], [team]);
        teams.clear();
      }
      assert.equal(await shell(guide("curl -fsS")), "Bearer eyJ\n");
      assert.equal((await shell(guide("--id-token"))).split(`-${team}-`).length, 4);
      assert.match(await shell("SSL_CERT_FILE=../ca.crt cursor-id doctor --strict"), /0 errors/);
      await shell(
        "cursor-id exec --target secrets --target cluster -- sh -ec 'vault token lookup; kubectl auth whoami'",
      );

      await assertNoCredentialOnDisk(box);
      // The next agent starts from this disk as it is now, and even the cache is still there.
      await box.sh("mv home used; cp -a used home; rm -r used");
    }
  },
);

agentCloudTest("the example's install script sets up only after a checked install", async (box) => {
  const script = box.read(box.write("install.sh", "touch installed\n"));
  const RELEASE = box.serve(() => new Response(script));
  await box.sh(`cp -R '${ROOT}/examples/.cursor' .`);
  const { install } = JSON.parse(box.read(".cursor/environment.json"));
  const wrong = await box.spawn(["sh", "-c", install], { env: { RELEASE, SHA256: "0".repeat(64) } })
    .done;
  assert.deepEqual([wrong.status, box.stat("installed"), box.stat(SETUP)], [
    1,
    undefined,
    undefined,
  ]);
  const [SHA256] = (await box.sh("sha256sum install.sh")).split(" ");
  assert.match(await box.sh(install, { env: { RELEASE, SHA256 } }), /Set up: 7 targets/);
  assert.ok(box.stat("installed"));
});

agentCloudTest(
  "vault's -address flag does not carry a target's token to another server",
  async (box) => {
    await box.emulator();
    const seen = [];
    const [first, second, unlisted] = ["first", "second", "unlisted"].map((name) =>
      box.serve((request) => {
        if (request.url.endsWith("/login")) return Response.json({ auth: { client_token: name } });
        seen.push(`${name} got ${request.headers.get("x-vault-token")}`);
        return Response.json({ data: { a: 1 } });
      })
    );
    writeTargets(box, { first: everyKind(first).secrets, second: everyKind(second).secrets });
    box.write("home/.vault-token", "mine");
    await box.ok("setup");
    Object.assign(box.env, await box.json("setup --print-env"));
    await box.sh(`vault read -address=${first}/ a; VAULT_ADDR=${second} vault read a
    vault read -address=${unlisted} a; vault read --address ${unlisted} a
    cursor-id exec --target first -- vault read -agent-address=${unlisted} a`);
    assertFails(
      await box.spawn(["vault", "read", `-address=${second}`, "a"]).done,
      2,
      /VAULT_ADDR=/,
    );
    assert.deepEqual(seen, [
      "first got first",
      "second got second",
      ...Array(3).fill("unlisted got mine"),
    ]);
  },
);

agentCloudTest(
  "what kubectl saves outlasts setup, though KUBECONFIG names no file",
  async (box) => {
    const cluster = { type: "kubernetes", server: "https://127.0.0.1:2", aud: "k8s" };
    writeTargets(box, { cluster });
    await box.ok("setup");
    const kubectl = (words) =>
      box.sh(`. "$HOME/.profile"; kubectl config ${words}`, {
        env: { KUBECONFIG: box.path("missing") },
      });
    await kubectl("set-credentials me --token=mine");
    await box.ok("setup");
    assert.match(await kubectl("view --raw"), /token: mine/);
    await box.ok("setup --undo");
    assert.match(box.read(`${SETUP}/your-kubeconfig`), /token: mine/);
  },
);

agentCloudTest("the Python and Node clients choose the same context as kubectl", async (box) => {
  const cluster = { type: "kubernetes", server: "https://127.0.0.1:2", aud: "k8s" };
  writeTargets(box, { first: cluster, second: cluster });
  async function assertChosen(name) {
    const clients = ["kubectl config current-context", ...KUBERNETES_CLIENTS];
    assert.equal(await box.sh(`. ~/.profile; ${clients.join("; ")}`), `${name}\n`.repeat(3));
  }
  const addMine = `kubectl config set-cluster mine --server ${cluster.server}
    kubectl config set-credentials me --token=mine; kubectl config set-context mine --cluster mine --user me`;
  await box.ok("setup");
  await assertChosen("first");
  for (const name of ["second", "mine"]) {
    await box.sh(`. ~/.profile; ${addMine}; kubectl config use-context ${name}`);
    await assertChosen(name);
    await box.ok("setup");
    await assertChosen(name);
  }
  await box.sh("cursor-id setup --undo; kubectl config unset current-context");
  const before = box.read("home/.kube/config");
  await box.ok("setup");
  await assertChosen("first");
  await box.ok("setup --undo");
  assert.equal(box.read("home/.kube/config"), before);
});

agentCloudTest("Terraform's provider gets Vault's token only through the variable", async (box) => {
  await box.emulator();
  useTofu(box);
  const seen = [];
  const elsewhere = box.serve((request) => {
    seen.push(request.headers.get("x-vault-token"));
    return Response.json({ errors: ["denied"] }, { status: 403 });
  });
  const address = box.serve(() => Response.json({ auth: { client_token: "agents" } }));
  writeTargets(box, { secrets: everyKind(address).secrets });
  box.write(
    "main.tf",
    `provider "vault" { address = "${elsewhere}" }\ndata "vault_generic_secret" "a" { path = "a/b" }`,
  );
  await box.sh("cursor-id setup; tofu init");
  const plan = (prefix) => box.spawn(["sh", "-c", `. ~/.profile; ${prefix} tofu plan`]).done;
  assertFails(await plan(""), 1, /VAULT_TOKEN=/);
  assert.deepEqual(seen.filter(Boolean), []);
  await plan("VAULT_TOKEN=$(cursor-id token secrets)");
  assert.ok(seen.includes("agents"));
});

agentCloudTest("zsh gets the variables wherever ZDOTDIR is set", async (box) => {
  writeTargets(box, everyKind());
  const ZDOTDIR = box.path("home/.config/zsh");
  const shown = (env) => box.sh("zsh -c 'echo $VAULT_ADDR'", { env });
  await box.ok("setup", { env: { ZDOTDIR } });
  assert.equal(await shown({ ZDOTDIR }) + await shown({}), "http://127.0.0.1:2\n".repeat(2));
  await box.ok("setup --undo");
  box.write("home/.zshenv", `export ZDOTDIR=${ZDOTDIR}\n[[ -o interactive ]] || return\n`);
  await box.sh("zsh -c 'cursor-id setup'");
  assert.equal(await shown({}), "http://127.0.0.1:2\n");
  assert.deepEqual((await box.json("setup")).changes, []);
});
