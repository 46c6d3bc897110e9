import { readCertificates } from "../../system/certificates.ts";
import { usageError } from "../../system/errors.ts";
import { shellCommand } from "../../system/text.ts";
import { celConditions } from "../trust/cel.ts";
import { caFileOption, checkLengths, DEFAULT_NAME, nameOption, trustKind } from "../trust/kind.ts";
import { firstSubClaim, subClaimFlag } from "../trust/subjects.ts";

const GROUP = "cursor:agents";
/** The minor versions that first read the file as `v1beta1`, and as `v1`. */
const FIRST_WITH_BETA = 30;
const FIRST_WITH_V1 = 34;

export default trustKind({
  brief: "Print kube-apiserver's authentication config",
  options: {
    "kubernetes-version": {
      placeholder: "VERSION",
      brief: "The server's version, such as 1.34 (default: a file that 1.33 reads too)",
      parse: parseMinorVersion,
    },
    name: nameOption,
    "ca-file": caFileOption,
  },
  examples: [
    "cursor-id trust kubernetes --aud k8s --team 123 --repo github.com/acme/shop",
    "cursor-id trust kubernetes --aud k8s --team 123 --kubernetes-version 1.34",
  ],
  hasTerraform: false,
  build(request, options) {
    const { "kubernetes-version": minor = FIRST_WITH_BETA, "ca-file": caFile } = options;
    const { name = DEFAULT_NAME } = options;
    const { issuer: url, aud: audiences } = request;
    // Without `dyn`, kube-apiserver refuses to start.
    const conditions = celConditions(request, { claims: "claims", repos: "dyn(claims.repo_urls)" });
    checkLengths(conditions.map(({ expression }) => expression), {
      what: "an expression in Kubernetes",
      max: 100_000,
    });
    const fileName = "authentication.json";
    const subClaim = firstSubClaim(request);
    const plugin = [
      "issue",
      "--format",
      "kubectl",
      `--aud=${audiences[0]}`,
      ...subClaimFlag(subClaim),
    ];
    return {
      // JSON is also YAML.
      document: {
        apiVersion: `apiserver.config.k8s.io/${minor >= FIRST_WITH_V1 ? "v1" : "v1beta1"}`,
        kind: "AuthenticationConfiguration",
        jwt: [{
          issuer: {
            url,
            audiences,
            audienceMatchPolicy: "MatchAny",
            certificateAuthority: caFile && readCertificates(caFile),
          },
          // It also refuses an expression that it is given twice, as by a flag and the policy.
          claimValidationRules: [
            ...new Map(conditions.map((one) => [one.expression, one])).values(),
          ],
          claimMappings: {
            username: { claim: "sub", prefix: "cursor:" },
            groups: { expression: JSON.stringify(GROUP) },
          },
        }],
      },
      fileName,
      apply: [
        `# Start kube-apiserver with --authentication-config=${fileName}`,
        shellCommand(
          "kubectl",
          "create",
          "rolebinding",
          name,
          "--clusterrole",
          "view",
          "--group",
          GROUP,
        ),
      ],
      notes: url.startsWith("https:")
        ? []
        : ["kube-apiserver needs an HTTPS issuer; see emulate --tls-cert."],
      target: { server: "https://CLUSTER_HOST", aud: audiences[0], sub_claim: subClaim },
      client: shellCommand(
        ...["kubectl", "config", "set-credentials", name, "--exec-command", "cursor-id"],
        ...["--exec-api-version", "client.authentication.k8s.io/v1"],
        ...["--exec-interactive-mode", "Never"],
        ...plugin.flatMap((argument) => ["--exec-arg", csvField(argument)]),
      ),
    };
  },
});

/** Takes a version as `kubectl version` shows it, such as v1.33.4-eks-1. */
function parseMinorVersion(typed: string): number {
  const minor = /^v?1\.(\d+)(?:[.+-]\S*)?$/i.exec(typed.trim())?.[1];
  if (!minor) throw usageError("not a Kubernetes version", "write it like 1.34");
  if (Number(minor) >= FIRST_WITH_BETA) return Number(minor);
  throw usageError(`an authentication config needs Kubernetes 1.${FIRST_WITH_BETA} or later`);
}

/** kubectl reads each --exec-arg as a line of CSV. */
function csvField(text: string): string {
  return /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
