import { toByteText } from "../../system/byte_text.ts";
import type { EnvChanges } from "../../system/env.ts";
import type { ExecSession } from "../exec/session.ts";
import { kubeconfig } from "./kubeconfig.ts";
import type { KubernetesTarget } from "../../targets/kubernetes/settings.ts";

export async function prepare(target: KubernetesTarget, session: ExecSession): Promise<EnvChanges> {
  await session.mintFor(target);
  const content = toByteText(
    kubeconfig([target], { current: target.name, flags: session.agentFlags }),
  );
  return { KUBECONFIG: session.folder.keep("kubeconfig", content) };
}
