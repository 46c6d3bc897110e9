import assert from "node:assert/strict";
import { freePort } from "../support/harness.ts";
import { answers, documented, interopTest, startServer } from "../support/programs.ts";
import { startServe } from "../support/serve.ts";

interopTest("nginx's auth_request, as documented, guards a real backend", async (box) => {
  await box.emulator();
  const backend = box.serve(({ headers }) => new Response(`hello ${headers.get("X-Cursor-Sub")}`));
  const { url } = await startServe(box, "--aud https://api.example.com --sub user:42");
  const port = freePort();
  const locations = documented("docs/verify.md", "auth_request ")
    .replace("http://127.0.0.1:8787", url).replace("http://127.0.0.1:3000", backend);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) =>
    `${name}_temp_path tmp;`
  );
  box.write(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${paths.join(" ")} server { listen 127.0.0.1:${port}; ${locations} } }`,
  );
  await startServer(box, `nginx -e stderr -p ${box.dir} -c nginx.conf`, {
    isReady: () => answers(`http://127.0.0.1:${port}`),
  });

  const call = (flags) =>
    box.sh(`cursor-id issue --format header ${flags} |
    curl -s -H @- -H 'X-Cursor-Sub: forged' -d body -w ' %{http_code}' http://127.0.0.1:${port}/orders`);
  assert.equal(await call("--aud https://api.example.com"), "hello user:42 200");
  assert.match(await call("--aud https://api.example.com --sub-claim team_id"), / 403$/);
  assert.match(await call("--aud other"), / 401$/);
});
