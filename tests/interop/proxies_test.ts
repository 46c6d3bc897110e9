import assert from "node:assert/strict";
import { freePort, ROOT, until } from "../support/harness.ts";
import { testIssuer } from "../support/issuer.ts";
import { documented, interopTest, startServer } from "../support/programs.ts";
import { startServe } from "../support/serve.ts";

const MODULE = "load_module /usr/lib/nginx/modules/ngx_http_headers_more_filter_module.so;";

function nginx(box, { recipe, port }, module = MODULE) {
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path tmp;`).join(" ");
  box.write(
    "nginx.conf",
    `${module} daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${paths} server { listen 127.0.0.1:${port}; ${recipe} } }`,
  );
  return `nginx -e stderr -p ${box.dir} -c nginx.conf`;
}

const PROXIES = {
  nginx: { marker: "auth_request ", configure: nginx },
  "nginx without headers-more": {
    marker: "auth_request ",
    configure: (box, { recipe, port }) =>
      nginx(box, { recipe: recipe.replace(/more_clear.*/, ""), port }, ""),
    passes: { "x-cursor-admin": "forged" },
  },
  Caddy: {
    marker: "forward_auth ",
    configure(box, { recipe, port }) {
      box.write("Caddyfile", `{\nadmin off\n}\nhttp://:${port} {\nbind 127.0.0.1\n${recipe}}\n`);
      return "caddy run --config Caddyfile";
    },
  },
  Traefik: {
    marker: "forwardAuth:",
    configure: (box, { recipe, port }) =>
      `traefik --global.checkNewVersion=false --global.sendAnonymousUsage=false \
      --entryPoints.web.address=127.0.0.1:${port} \
      --providers.file.filename=${box.write("dynamic.yaml", recipe)}`,
  },
};

const OWN_HEADERS = [
  ...["Sub", "Team-Id", "Agent-Id", "Repo-Urls", "Branch-Name", "Admin"].map((it) =>
    `X-Cursor-${it}`
  ),
  "x-cursor-branch-name",
  "X_Cursor_Sub",
  "X-Cursor_Branch_Name",
  "X-Forwarded-Uri",
  "X-Forwarded-Method",
].map((name) => `-H '${name}: forged'`).join(" ");

for (const [name, { marker, configure, passes }] of Object.entries(PROXIES)) {
  interopTest(`${name}, as documented, passes on only the signed identity`, async (box) => {
    const emulator = box.start("emulate --socket api.sock --without branch_name");
    box.env.CURSOR_ID_ISSUER = await until(() =>
      /CURSOR_ID_ISSUER=(\S+)/.exec(emulator.stdout)?.[1]
    );
    const backend = box.serve(async (request) =>
      Response.json({
        body: await request.text(),
        ...Object.fromEntries(
          [...request.headers].filter(([name, value]) => /cursor/.test(name) && value),
        ),
      })
    );
    const serve = await startServe(box, "--aud https://api.example.com --sub user:42");
    const port = freePort();
    const recipe = documented("docs/verify.md", marker)
      .replace("127.0.0.1:8787", new URL(serve.url).host)
      .replace("127.0.0.1:3000", new URL(backend).host);
    const status = () => fetch(`http://127.0.0.1:${port}`).then((it) => it.status, () => 0);
    await startServer(box, configure(box, { recipe, port }), {
      isReady: async () => await status() === 401,
    });

    const line = documented("docs/verify.md", "--format header").trim()
      .replace("https://api.example.com/whoami", `http://127.0.0.1:${port}/whoami?key=1`);
    const call = (script) =>
      box.sh(
        `${script} ${OWN_HEADERS} -H 'Connection: X-Cursor-Team-Id' -d order -w '\\n%{http_code}'`,
      );
    const { "x-cursor-agent-id": agent, ...seen } = JSON.parse((await call(line)).split("\n")[0]);
    assert.match(agent, /^bc-/);
    assert.deepEqual(seen, {
      body: "order",
      "x-cursor-sub": "user:42",
      "x-cursor-team-id": "123",
      "x-cursor-repo-urls": "github.com/acme/shop",
      ...passes,
    });
    assert.match(await call(line.replace("--format", "--sub-claim team_id --format")), /\n403$/);
    assert.match(await call(line.replace("api.example.com", "other")), /\n401$/);
    const { method, path } = (await serve.logged(4)).find(({ verdict }) => verdict === "accepted");
    assert.deepEqual([method, path], ["POST", "/whoami"]);
  });

  interopTest(`${name}, as documented, answers 503 while the store is down`, async (box) => {
    const headers = { Authorization: `Bearer ${await (await testIssuer(box)).sign()}` };
    const serve = await startServe(box, "--aud api --team 123 --once-store redis://127.0.0.1:2");
    const port = freePort();
    const recipe = documented("docs/verify.md", marker)
      .replace("127.0.0.1:8787", new URL(serve.url).host)
      .replace("127.0.0.1:3000", new URL(box.serve(() => new Response())).host);
    const status = (init) =>
      fetch(`http://127.0.0.1:${port}`, init).then((it) => it.status, () => 0);
    await startServer(box, configure(box, { recipe, port }), {
      isReady: async () => await status() === 401,
    });
    assert.equal(await status({ headers }), 503);
    assert.equal(await status({ headers, method: "POST", body: "order" }), 503);
  });
}

interopTest("promtool finds nothing wrong with the metrics, with keys or without", async (box) => {
  const check = ({ url }) =>
    box.sh(`curl -sf ${url}/metrics >metrics; grep -q _total metrics
      '${ROOT}/.tools/debian/usr/bin/promtool' check metrics <metrics`);
  await check(await startServe(box));
  await box.emulator();
  const serve = await startServe(box);
  for (const token of ["bad", await box.ok("issue --aud api")]) await serve.ask(token);
  await check(serve);
  const reference = box.read(`${ROOT}/docs/reference/verify.md`);
  for (const [, name] of box.read("metrics").matchAll(/^# TYPE (\S+)/gm)) {
    assert.ok(reference.includes(`\`${name}\``), name);
  }
});
