import { cachedCredential } from "../../identity/cached_credential.ts";
import { now } from "../../system/clock.ts";
import { HOUR, MINUTE } from "../../system/duration.ts";
import { attempt, CursorIdError } from "../../system/errors.ts";
import { retry } from "../../system/retry.ts";
import { readCertificates } from "../../system/certificates.ts";
import { fieldOf } from "../json_field.ts";
import type { TargetRequest } from "../target.ts";
import type { AwsAccess } from "./json_api.ts";
import { getAwsKeys } from "./keys.ts";
import { type AwsTarget, regionOf } from "./settings.ts";

/** ECR's passwords are good for twelve hours, but we keep one no longer than the role's keys. */
const KEPT_MS = HOUR;
const RENEW_AT_MS = 5 * MINUTE;

const PRIVATE = {
  service: { title: "ECR", id: "ECR", host: "api.ecr", signingName: "ecr" },
  action: "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken",
  permission: "ecr:GetAuthorizationToken",
};
const PUBLIC = {
  service: { title: "ECR", id: "ECR_PUBLIC", host: "api.ecr-public", signingName: "ecr-public" },
  action: "SpencerFrontendService.GetAuthorizationToken",
  permission: "ecr-public:GetAuthorizationToken and sts:GetServiceBearerToken",
  region: "us-east-1",
};

/** The password for an ECR registry, from the cache or else from the registry's own region. */
export async function registryPassword(
  target: AwsTarget,
  request: TargetRequest & { registry: string },
): Promise<string> {
  const { agent, env, registry } = request;
  const { value } = await cachedCredential(agent, {
    key: ["ecr", target, registry, regionOf(env, target)],
    minRemainingMs: () => RENEW_AT_MS,
    deadline: request.deadline,
    async obtain(deadline) {
      const credential = await getAwsKeys(target, { ...request, deadline });
      const certificates = target.ca_file && readCertificates(target.ca_file);
      const obtainedAt = now();
      const value = await retry(
        (limitMs) =>
          askForPassword(registry, {
            target,
            env,
            credential,
            connection: { limitMs, certificates },
          }),
        deadline,
      );
      return { value, obtainedAt, lifetimeMs: KEPT_MS };
    },
  });
  return value;
}

async function askForPassword(registry: string, access: AwsAccess): Promise<string> {
  // A cache hit should not pay for signing and HTTP.
  const { callAws } = await import("./json_api.ts");
  const region = /^\d+\.dkr[.-]ecr(?:-fips)?\.([a-z0-9-]+)\./.exec(registry)?.[1];
  const { permission, ...call } = registry === "public.ecr.aws" ? PUBLIC : { ...PRIVATE, region };
  const hint = `grant the role ${permission}`;
  const { authorizationData } = await callAws({
    ...call,
    json: {},
    failure: (message) => new CursorIdError("forbidden", message, { hint }),
  }, access);
  const login = fieldOf([authorizationData].flat()[0], "authorizationToken");
  const password = attempt(() => /^AWS:([!-~]+)$/.exec(atob(String(login)))?.[1]);
  if (password) return password;
  throw new CursorIdError("unreachable", "ECR's reply holds no password", {
    hint: "check AWS_ENDPOINT_URL",
  });
}
