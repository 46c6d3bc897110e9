// The registries for which docker gets a token.
import { attempt, usageError } from "../../system/errors.ts";
import { kindOf } from "../../targets/table.ts";
import type { Keys, Target } from "../../targets/target.ts";
import { USERNAME_KEY, usernameOf } from "../username.ts";

const DOCKER_HUB = "https://index.docker.io/v1/";

export interface DockerTarget extends Target {
  docker?: string[];
  username?: string;
}

export const KEYS: Keys = {
  docker: {
    about: "The registries for which docker signs in with this target.",
    parse: parseRegistry,
    shape: "exclusive list",
  },
  username: USERNAME_KEY,
};

/** A registry as docker names it in its config. */
export function parseRegistry(typed: string): string {
  const host = typed.trim().toLowerCase().replace(/^https?:\/\/|\/(v[12]\/?)?$/g, "");
  if (/^((index|registry-1)\.)?docker\.io$/.test(host)) return DOCKER_HUB;
  if (/^([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:\d+)?$/.test(host)) return host;
  throw usageError("not a registry's host", "docker keeps one credential a host, so drop any path");
}

export function targetForRegistry(targets: DockerTarget[], server: string): Target | undefined {
  const asked = attempt(() => parseRegistry(server));
  return targets.find((target) => asked && target.docker?.includes(asked));
}

export function registryUsername(target: DockerTarget): string {
  return target.username ?? kindOf(target).registry?.username ?? usernameOf(target);
}

/** The user name for each registry. */
export function registryLogins(targets: DockerTarget[]): Record<string, string> {
  return Object.fromEntries(
    targets.flatMap((target) =>
      target.docker?.map((server) => [server, registryUsername(target)]) ?? []
    ),
  );
}
