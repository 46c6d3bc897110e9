import { usageError } from "../../system/errors.ts";
import { shellCommand } from "../../system/text.ts";
import { hasWildcard } from "../../verify/pattern.ts";
import { AWS_AUDIENCE } from "./settings.ts";
import {
  checkLengths,
  DEFAULT_NAME,
  nameOption,
  oneOrList,
  trustKind,
  type TrustRequest,
} from "../trust/kind.ts";
import { subClaimFlag, subClaimOf, subjectsOf } from "../trust/subjects.ts";
import { jsonencode, reference, resource } from "../trust/terraform.ts";

const MAX_AUDIENCES = 100;
/** For a trust policy, in characters other than white space. An account can ask for the second. */
const USUAL_QUOTA = 2048;
const HIGHEST_QUOTA = 8192;

export default trustKind({
  brief: "Print an IAM role's trust policy",
  options: {
    account: { placeholder: "ID", brief: "The AWS account (required)", parse: parseAccount },
    partition: {
      placeholder: "NAME",
      brief: "The partition (default aws)",
      values: ["aws", "aws-cn", "aws-us-gov", "aws-eusc"],
      parse: String,
    },
    name: nameOption,
  },
  examples: [
    "cursor-id trust aws --account 123456789012 --team 123",
    "cursor-id trust aws --account 123456789012 --team 123 --format terraform",
  ],
  usualAudience: () => AWS_AUDIENCE,
  hasTerraform: true,
  build(request, { account, partition = "aws", name = DEFAULT_NAME }) {
    if (!account) throw usageError("--account is required", "give the role's 12-digit account id");
    const { issuer, aud } = request;
    checkLengths([issuer], { what: "an IAM provider's URL", max: 255 });
    checkLengths(aud, { what: "an IAM provider's audience", max: 255 });
    if (aud.length > MAX_AUDIENCES) {
      throw usageError(`an IAM provider may have ${MAX_AUDIENCES} audiences`);
    }
    const subjects = subjectsOf("AWS", request);
    const iam = `arn:${partition}:iam::${account}`;
    const document = {
      Version: "2012-10-17",
      Statement: [{
        Effect: "Allow",
        Principal: { Federated: `${iam}:oidc-provider/${providerName(issuer)}` },
        Action: "sts:AssumeRoleWithWebIdentity",
        Condition: conditionOf(request, subjects),
      }],
    };
    const fileName = "trust-policy.json";
    const role = `${iam}:role/${name}`;
    const subClaim = subClaimOf(subjects?.[0]);
    const otherAud = aud[0] === AWS_AUDIENCE ? undefined : aud[0];
    return {
      document,
      fileName,
      apply: [
        shellCommand(
          ...["aws", "iam", "create-open-id-connect-provider", "--url", issuer],
          // The CLI would take a bare audience for a flag, a file or JSON if it began like one.
          ...["--client-id-list", JSON.stringify(aud)],
        ),
        shellCommand(
          ...["aws", "iam", "create-role", "--role-name", name],
          ...["--assume-role-policy-document", `file://${fileName}`],
        ),
      ],
      terraform: [{
        comment: "An account has one provider for an issuer, however many roles use it.",
        header: resource("aws_iam_openid_connect_provider", "cursor"),
        attributes: { url: issuer, client_id_list: aud },
      }, {
        header: resource("aws_iam_role", name),
        attributes: {
          name,
          // A reference to the provider's ARN would hide the whole policy from the first plan.
          assume_role_policy: jsonencode(document),
          depends_on: [reference("aws_iam_openid_connect_provider.cursor")],
        },
      }],
      notes: [...checkSize(document), "The role can do nothing until you attach a policy to it."],
      target: { role, aud: otherAud, sub_claim: subClaim },
      client: shellCommand(
        ...["cursor-id", "aws", "--role-arn", role, ...subClaimFlag(subClaim)],
        ...otherAud ? ["--aud", otherAud] : [],
      ),
    };
  },
});

function parseAccount(typed: string): string {
  const account = typed.replace(/[\s-]/g, "");
  if (/^\d{12}$/.test(account)) return account;
  throw usageError("an AWS account id has 12 digits");
}

function providerName(issuer: string): string {
  return issuer.replace(/^https?:\/\//, "");
}

function conditionOf({ issuer, aud }: TrustRequest, subjects: string[] | undefined): object {
  const provider = providerName(issuer);
  const condition: Record<string, Record<string, unknown>> = {
    StringEquals: { [`${provider}:aud`]: escaped(aud, /\$/g) },
  };
  if (subjects) {
    const [operator, special] = hasWildcard(subjects)
      ? ["StringLike", /[$?]/g]
      : ["StringEquals", /\$/g];
    (condition[operator] ??= {})[`${provider}:sub`] = escaped(subjects, special);
  }
  return condition;
}

/** In a policy `${` begins a variable, and under StringLike `?` is a wildcard. */
function escaped(texts: string[], special: RegExp): string | string[] {
  return oneOrList(texts.map((text) => text.replace(special, (sign) => `\${${sign}}`)));
}

/** Throws if no account could store the policy, and gives a note if most could not. */
function checkSize(policy: object): string[] {
  const text = JSON.stringify(policy);
  if (/[\u0100-\uffff]/.test(text)) {
    throw usageError("an IAM policy may hold only Latin-1 characters", "look for a curly quote");
  }
  const size = `the policy has ${text.length} characters`;
  if (text.length > HIGHEST_QUOTA) {
    throw usageError(
      `${size}, and IAM's highest quota is ${HIGHEST_QUOTA}`,
      "name a team rather than its users, or make several roles",
    );
  }
  return text.length > USUAL_QUOTA
    ? [`First raise the quota "Role trust policy length" from ${USUAL_QUOTA}: ${size}.`]
    : [];
}
