import { usageError } from "../../system/errors.ts";
import { fieldOf } from "../json_field.ts";
import { matching } from "../parsers.ts";
import { missingSecret, refusedRead, type SecretStore, textOfBase64 } from "../secret_store.ts";
import { type AwsAccess, type AwsCall, callAws } from "./json_api.ts";
import { getAwsKeys } from "./keys.ts";
import type { AwsKeys } from "./sts.ts";

const parseName = matching(/^[\w/+=.@:!-]{1,2048}$/, "not a name or an ARN");

export const secretsManager: SecretStore<AwsKeys> = {
  parseName,
  signIn: getAwsKeys,
  async read(name, access: AwsAccess) {
    const { SecretString, SecretBinary } = await callAws({
      service: {
        title: "Secrets Manager",
        id: "SECRETS_MANAGER",
        host: "secretsmanager",
        signingName: "secretsmanager",
      },
      action: "secretsmanager.GetSecretValue",
      json: { SecretId: name },
      ...about(name, "secretsmanager:GetSecretValue"),
    }, access);
    return typeof SecretBinary === "string" ? textOfBase64(SecretBinary) : required(SecretString);
  },
};

export const parameterStore: SecretStore<AwsKeys> = {
  parseName,
  signIn: getAwsKeys,
  async read(name, access: AwsAccess) {
    const reply = await callAws({
      service: { title: "Parameter Store", id: "SSM", host: "ssm", signingName: "ssm" },
      action: "AmazonSSM.GetParameter",
      json: { Name: name, WithDecryption: true },
      ...about(name, "ssm:GetParameter"),
    }, access);
    return required(fieldOf(reply, "Parameter.Value"));
  },
};

function about(name: string, action: string): Pick<AwsCall, "region" | "failure"> {
  const permission = `${action}, and kms:Decrypt if it has a key of your own`;
  return {
    region: /^arn:[^:]+:[^:]+:([a-z0-9-]+):/.exec(name)?.[1],
    failure: (message, isDenied) => (isDenied ? refusedRead : missingSecret)(message, permission),
  };
}

function required(value: unknown): string {
  if (typeof value === "string") return value;
  throw usageError("AWS's reply holds no value", "check AWS_ENDPOINT_URL");
}
