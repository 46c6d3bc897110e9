import { readCertificates } from "../../system/certificates.ts";
import { SECOND } from "../../system/duration.ts";
import { shellCommand } from "../../system/text.ts";
import { flatRules } from "../trust/flat_rules.ts";
import { caFileOption, DEFAULT_NAME, nameOption, trustKind } from "../trust/kind.ts";
import { subClaimFlag, subClaimOf } from "../trust/subjects.ts";
import { type Block, jsonencode, labelOf, reference, resource } from "../trust/terraform.ts";
import { DEFAULT_MOUNT, parseMount } from "./settings.ts";
import { boundClaims, losesSubsets } from "./trust_role.ts";

const TOKEN_TTL_SECONDS = 3600;

interface Mount {
  mount: string;
  issuer: string;
  caFile?: string;
}

interface Role {
  name: string;
  settings: object;
}

export default trustKind({
  brief: "Print a role for Vault's JWT method",
  options: {
    mount: {
      placeholder: "PATH",
      brief: `Where to mount the method, under auth/ (default ${DEFAULT_MOUNT})`,
      parse: parseMount,
    },
    "token-policy": {
      placeholder: "NAME",
      brief: "A Vault policy for the role's tokens",
      // As Vault stores it, or Terraform would find a difference at every run.
      parse: (typed) => typed.trim().toLowerCase(),
      isRepeatable: true,
    },
    name: nameOption,
    "ca-file": caFileOption,
  },
  examples: [
    "cursor-id trust vault --aud vault --team 123 --repo github.com/acme/shop",
    "cursor-id trust vault --aud vault --team 123 --format terraform",
  ],
  hasTerraform: true,
  build(request, options) {
    const { mount = DEFAULT_MOUNT, name = DEFAULT_NAME, "ca-file": caFile } = options;
    const { issuer, aud, leewayMs } = request;
    const rules = flatRules(request);
    // A role has no alternatives, so each of a policy's rules gets a role.
    const isSingle = request.alternatives.length <= 1;
    const roles = rules.map((rule) => ({
      name: isSingle ? name : `${name}-${rule.number}`,
      settings: {
        role_type: "jwt",
        user_claim: "sub",
        bound_audiences: aud,
        ...boundClaims(rule),
        // To Vault, 0 means its own 60 seconds and -1 means none.
        clock_skew_leeway: Math.floor(leewayMs / SECOND) || -1,
        token_policies: [...new Set(options["token-policy"])].sort(),
        token_ttl: TOKEN_TTL_SECONDS,
        // Without this, a token can be renewed up to the mount's limit, by default 32 days.
        token_max_ttl: TOKEN_TTL_SECONDS,
      },
    }));
    const fileName = isSingle ? "role.json" : "roles.json";
    const writes = roles.map(({ name }) => {
      const write = `vault write auth/${mount}/role/${name}`;
      return isSingle ? `${write} @${fileName}` : `jq '.["${name}"]' ${fileName} | ${write} -`;
    });
    const role = roles[0]?.name ?? name;
    const subClaim = subClaimOf(rules[0]?.claims.get("sub")?.[0]);
    return {
      document: isSingle && roles[0]
        ? roles[0].settings
        : Object.fromEntries(roles.map(({ name, settings }) => [name, settings])),
      fileName,
      apply: guardedScript({ mount, issuer, caFile }, [
        ...writes,
        leftoverWarning(mount, { name, roles }),
      ]),
      terraform: resources({ mount, issuer, caFile }, roles),
      notes: [
        ...isSingle
          ? []
          : ["Each rule has its own role, and an agent names the one that it meets."],
        ...rules.some(losesSubsets)
          ? [
            "A role admits one number of repositories, here all that its rule lists. For agents",
            "with fewer, make another with --name NAME --claim repo_count=N.",
          ]
          : [],
      ],
      target: {
        address: "https://VAULT_HOST:8200",
        mount: mount === DEFAULT_MOUNT ? undefined : mount,
        role,
        aud: aud[0],
        sub_claim: subClaim,
      },
      client: shellCommand("cursor-id", "issue", "--aud", aud[0], ...subClaimFlag(subClaim)) +
        ` | vault write -field=token auth/${mount}/login role=${role} jwt=-`,
    };
  },
});

/**
 * A mount has one issuer. Changing it would break the mount's logins and open its roles to Cursor's
 * tokens, so only a mount that these lines have just made is configured. They must stop by
 * themselves, since people paste them into a shell that carries on after a failure.
 */
function guardedScript({ mount, issuer, caFile }: Mount, writes: string[]): string[] {
  const config = `auth/${mount}/config`;
  const configure = shellCommand(
    ...["vault", "write", config, `oidc_discovery_url=${issuer}`, `bound_issuer=${issuer}`],
    ...caFile ? [`oidc_discovery_ca_pem=@${caFile}`] : [],
  );
  const refusal = `No role was written: auth/${mount} is not set up for ${issuer}. ` +
    "If it serves another issuer, choose another --mount.";
  return [
    `if ! vault read ${config} >/dev/null 2>&1 && vault auth enable -path=${mount} jwt; then`,
    `  ${configure} ||`,
    `    vault auth disable ${mount}`,
    "fi",
    `if [ "$(vault read -format=table -field=bound_issuer ${config})" = ${
      shellCommand(issuer)
    } ]; then`,
    ...writes.map((write, index) => `  ${write}${index < writes.length - 1 ? " &&" : ""}`),
    "else",
    `  ${shellCommand("echo", refusal)} >&2; false`,
    "fi",
  ];
}

/**
 * A role made for a rule that the policy has since lost would go on admitting its agents. It is
 * named but not deleted, since `--name` can give a role of another policy the same form of name.
 */
function leftoverWarning(mount: string, { name, roles }: { name: string; roles: Role[] }): string {
  // Vault keeps names in lower case.
  const written = roles.map((role) => role.name.toLowerCase()).join("|");
  const warning = "The role & is not from these rules and still admits agents. " +
    `To remove it: vault delete auth/${mount}/role/&`;
  const script = `/^(${written})$/d; s#^${name.toLowerCase()}(-[0-9]+)?$#${warning}#p`;
  return `vault list -format=table auth/${mount}/role | ${shellCommand("sed", "-nE", script)} >&2`;
}

/** Vault refuses to make a mount whose path is taken, so these cannot change another issuer's. */
function resources({ mount, issuer, caFile }: Mount, roles: Role[]): Block[] {
  const backend = `vault_jwt_auth_backend.${labelOf(mount)}`;
  return [
    {
      comment: "One mount serves any number of roles.",
      header: resource("vault_jwt_auth_backend", mount),
      attributes: {
        path: mount,
        oidc_discovery_url: issuer,
        oidc_discovery_ca_pem: caFile && readCertificates(caFile),
        bound_issuer: issuer,
      },
    },
    ...roles.map(({ name, settings }) => ({
      comment: "vault_jwt_auth_backend_role cannot bind a number, and splits values at commas.",
      header: resource("vault_generic_endpoint", name),
      attributes: {
        path: reference(`"auth/\${${backend}.path}/role/${name}"`),
        ignore_absent_fields: true,
        data_json: jsonencode(settings),
      },
    })),
  ];
}
