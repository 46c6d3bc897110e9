import { usageError } from "../../../system/errors.ts";
import { secureUrl } from "../../../system/url.ts";
import type { Trust, TrustKind, TrustOption } from "../../../targets/trust/kind.ts";
import { trustRequestOf } from "../../../targets/trust/request.ts";
import { terraformLines } from "../../../targets/trust/terraform.ts";
import { buildPolicy, type PolicyLayer } from "../../../verify/policy.ts";
import { type Command, command } from "../../args/command.ts";
import { choice, type Flag, repeatable } from "../../args/flags.ts";
import { policyFlags, policyLayers } from "../../args/policy_flags.ts";

/** `trust TYPE`, for one row of the table of targets. */
export function kindCommand(type: string, kind: TrustKind): Command {
  const ownFlags = Object.entries(kind.options).map(([name, option]) => [name, flagOf(option)]);
  const formats = kind.hasTerraform ? ["json", "terraform"] : ["json"];
  return command({
    brief: kind.brief,
    details: "Prints the document to standard output, and what to do with it to standard error. " +
      "It changes nothing itself. It needs an owner, as verify does: --team or --sub with a whole id.",
    flags: {
      ...Object.fromEntries(ownFlags) as object,
      ...policyFlags,
      format: choice(formats, "What to print (default json)"),
    },
    examples: kind.examples,
    async run({ env, terminal }, flags) {
      const layers = withAudience(await policyLayers(flags), kind.usualAudience?.(flags));
      const policy = buildPolicy(layers, env);
      secureUrl(policy.issuer, "the issuer");
      const trust = kind.build(trustRequestOf(policy), flags);
      if (flags.format === "terraform") {
        terminal.lines(terraformLines(trust.terraform!));
        terminal.aside([
          `# Save that as cursor_${type}.tf in your Terraform module, and apply it.`,
        ]);
      } else {
        terminal.json(trust.document);
        terminal.aside([`# Save that as ${trust.fileName}, and apply it:`, ...trust.apply]);
      }
      terminal.aside(adviceLines(type, trust));
    },
  });
}

function flagOf({ isRepeatable, ...flag }: TrustOption<unknown>): Flag<unknown> {
  return isRepeatable ? repeatable(flag) : flag;
}

function withAudience(layers: PolicyLayer[], usual: string | undefined): PolicyLayer[] {
  const [first, second] = layers.flatMap(({ aud }) => aud ? [aud] : []);
  if (second && !first?.some((aud) => second.includes(aud.trim()))) {
    throw usageError(
      "--aud shares no audience with the policy, and flags can only narrow a policy",
      'take "aud" out of the policy, and give serve and each cloud an --aud of its own',
    );
  }
  if (first) return layers;
  if (!usual) throw usageError("--aud is required", "choose a name, such as the server's URL");
  return [{ ...layers[0], aud: [usual] }, ...layers.slice(1)];
}

/** Shell comments, and then one command. */
function adviceLines(type: string, { notes, target, client }: Trust): string[] {
  const settings = JSON.stringify({ targets: { [type]: { type, ...target } } }, null, 2);
  return [
    ...notes,
    "",
    "Then, in the agent: commit this as .cursor/identity.jsonc, or add the target to that file,",
    "and run cursor-id setup in the install script.",
    ...settings.split("\n").map((line) => `  ${line}`),
    ...client ? ["Or, without that file:"] : [],
  ].map((line) => `# ${line}`.trimEnd()).concat(client ?? []);
}
