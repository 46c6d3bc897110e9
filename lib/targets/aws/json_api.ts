// Secrets Manager, Parameter Store and ECR all take a signed POST of JSON.
import { AwsV4Signer } from "aws4fetch";
import { readCertificates } from "../../system/certificates.ts";
import { type CursorIdError, usageError } from "../../system/errors.ts";
import { httpRequest } from "../../system/http_client.ts";
import { busyServer, unusableReply } from "../../system/http_request.ts";
import { jsonIn, type JsonObject } from "../../system/json.ts";
import { statedError } from "../../system/oauth_error.ts";
import type { StoreAccess } from "../secret_store.ts";
import { awsEndpoint, type AwsService, type AwsTarget, regionOf } from "./settings.ts";
import { type AwsKeys, TRANSIENT_CODES } from "./sts.ts";

export type AwsAccess = StoreAccess<AwsKeys, AwsTarget>;

export interface AwsCall {
  service: AwsService & {
    /** For messages. */
    title: string;
    signingName: string;
  };
  /** The value of X-Amz-Target. */
  action: string;
  json: JsonObject;
  /** The resource's own region, if its name holds one. */
  region?: string;
  /** Makes the error for a call that AWS turned down for good. */
  failure(message: string, isDenied: boolean): CursorIdError;
}

const DENIED_CODES = /^(AccessDenied|Unrecognized|ExpiredToken|DecryptionFailure|InvalidSignature)/;

/** Makes one call, and returns a successful reply or throws AWS's reason. */
export async function callAws(
  { service, action, json, region: ownRegion, failure }: AwsCall,
  { target, env, credential: keys, connection }: AwsAccess,
): Promise<JsonObject> {
  const region = ownRegion ?? regionOf(env, target);
  if (!region) {
    throw usageError(
      `${service.title} needs a region`,
      `add "region" to the target ${target.name}, and run cursor-id setup again`,
    );
  }
  const url = awsEndpoint(env, { ...target, region }, service);
  const { headers } = await signInTurn({
    url: url.href,
    headers: { "content-type": "application/x-amz-json-1.1", "x-amz-target": action },
    body: JSON.stringify(json),
    service: service.signingName,
    region,
    accessKeyId: keys.AccessKeyId,
    secretAccessKey: keys.SecretAccessKey,
    sessionToken: keys.SessionToken,
  });
  const bundle = url.protocol === "https:" ? env("AWS_CA_BUNDLE") : undefined;
  const { status, text, retry } = await httpRequest(url, {
    limitMs: connection.limitMs,
    certificates: connection.certificates ?? (bundle && readCertificates(bundle)),
    headers: Object.fromEntries(headers),
    json,
  });
  const body = jsonIn(text);
  if (status === 200) return body;

  const code = /\w{1,64}$/.exec(String(body.__type ?? "").slice(-256))?.[0];
  // The Authorization header holds no secret, and hiding its words would hide the service's name.
  const { reason } = statedError(body, { headers: { token: keys.SessionToken } });
  const message = `${service.title} answered ${code ?? status}${reason ? `: ${reason}` : ""}`;
  if (retry || TRANSIENT_CODES.test(code ?? "")) {
    throw busyServer(message, retry);
  }
  if (!code && status !== 403) throw unusableReply(url, `is a ${status} that is not AWS's`);
  throw failure(message, status === 403 || DENIED_CODES.test(code ?? ""));
}

const signingKeys = new Map<string, ArrayBuffer>();
let lastSigning: Promise<unknown> = Promise.resolve();

/** Deriving the key is most of the work, so calls that start together let the first one do it. */
function signInTurn(
  options: ConstructorParameters<typeof AwsV4Signer>[0],
): Promise<{ headers: Headers }> {
  const sign = () => new AwsV4Signer({ ...options, cache: signingKeys }).sign();
  const signing = lastSigning.then(sign, sign);
  lastSigning = signing;
  return signing;
}
