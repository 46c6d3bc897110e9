import type { KubernetesTarget } from "../../targets/kubernetes/settings.ts";
import { issueCommand } from "../hooks.ts";

/** A kubeconfig with a context for each target. `flags` are added to each one's `issue`. */
export function kubeconfig(
  targets: KubernetesTarget[],
  { current, flags = [] }: { current?: string; flags?: string[] } = {},
): string {
  // Only the context is typed by people, so the other names can keep out of the way of theirs.
  const own = (name: string) => `cursor-id-${name}`;
  const content = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": current,
    contexts: targets.map(({ name, namespace }) => ({
      name,
      context: { cluster: own(name), user: own(name), namespace },
    })),
    clusters: targets.map(({ name, server, ca_file }) => ({
      name: own(name),
      cluster: { server, "certificate-authority": ca_file },
    })),
    users: targets.map((target) => {
      const [command, ...args] = [...issueCommand(target, "kubectl"), ...flags];
      const apiVersion = "client.authentication.k8s.io/v1";
      const exec = { apiVersion, command, args, interactiveMode: "Never" };
      return { name: own(target.name), user: { exec } };
    }),
  };
  return JSON.stringify(content, null, 2);
}
