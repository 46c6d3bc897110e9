import { until } from "./harness.ts";

/** Starts `cursor-id serve` on a free port. `ask` calls it as a proxy would. */
export async function startServe(box, flags = "--aud api --team 123") {
  const server = box.start(`serve --listen 127.0.0.1:0 ${flags}`);
  const url = await until(() => /listening on (\S+)\n/.exec(server.stderr)?.[1]);
  async function ask(token, { path = "/verify", ...init } = {}) {
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(url + path, { headers, ...init });
    await response.arrayBuffer();
    return response;
  }
  return { server, url, ask };
}
