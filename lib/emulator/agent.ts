import type { JsonObject } from "../system/json.ts";

/** The pretend agent's claims. An override of undefined removes one. */
export function agentClaims(overrides: JsonObject = {}): JsonObject {
  const repos = "repo_urls" in overrides ? overrides.repo_urls : ["github.com/acme/shop"];
  const [primary, ...others] = repos === undefined ? [] : [repos].flat();
  const serviceAccount = overrides.owner_service_account_id ??
    /^service_account:(.+)/.exec(String(overrides.sub))?.[1];
  const subjectUser = /^user:(.+)/.exec(String(overrides.sub))?.[1];
  const user = overrides.owner_user_id ?? subjectUser ?? "42";
  return {
    ...(serviceAccount
      ? { sub: `service_account:${serviceAccount}`, owner_service_account_id: serviceAccount }
      : { sub: `user:${user}`, owner_user_id: user, owner_email: "agent@example.com" }),
    cloud_agent_id: `bc-${crypto.randomUUID()}`,
    agent_runtime: "managed",
    team_id: "123",
    repo_url: primary,
    repo_count: primary === undefined ? undefined : 1 + others.length,
    branch_name: "main",
    ...overrides,
    repo_urls: primary === undefined ? undefined : [primary, ...others.sort()],
  };
}

const CLAIM_OF_KEY: Record<string, string> = {
  "agent/id": "cloud_agent_id",
  "agent/source": "source",
  "agent/runtime": "agent_runtime",
  "owner/user-id": "owner_user_id",
  "owner/user-email": "owner_email",
  "owner/service-account-id": "owner_service_account_id",
  "owner/team-id": "team_id",
  "turn/id": "turn_id",
  "turn/started-at": "turn_start",
  "workspace/repo-url": "repo_url",
  "workspace/repo-urls": "repo_urls",
  "workspace/branch-name": "branch_name",
  "workspace/environment-id": "environment_id",
  "workspace/automation-id": "automation_id",
};

/** The lines of a metadata value or listing; none if the key is absent. */
export function metadataLines(claims: JsonObject, key: string): string[] {
  const values = new Map<string, unknown>([["agent/name", "emulated agent"]]);
  for (const [name, claim] of Object.entries(CLAIM_OF_KEY)) {
    if (claims[claim] !== undefined) values.set(name, claims[claim]);
  }
  if (values.has(key)) return [values.get(key)].flat().map(String);
  const prefix = key === "" || key.endsWith("/") ? key : `${key}/`;
  const children = [...values.keys()].filter((name) => name.startsWith(prefix))
    .map((name) => name.slice(prefix.length).replace(/\/.*/, "/"));
  return [...new Set(children)];
}
