import { kindOf } from "../../targets/table.ts";
import type { TargetRequest } from "../../targets/target.ts";
import { targetToken } from "../../targets/token.ts";
import { type DockerTarget, parseRegistry, registryUsername } from "./registries.ts";

/** What docker is to send to a registry that `target` lists. */
export async function registryLogin(
  target: DockerTarget,
  server: string,
  request: TargetRequest,
): Promise<{ Username: string; Secret: string }> {
  const own = await kindOf(target).registry?.password?.();
  const Secret = own
    ? await own.registryPassword(target, { ...request, registry: parseRegistry(server) })
    : (await targetToken(target, request)).value.token;
  return { Username: registryUsername(target), Secret };
}
