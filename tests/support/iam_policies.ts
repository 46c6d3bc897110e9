// AWS trust policies, in few words.
export const PROVIDER = "arn:aws:iam::123456789012:oidc-provider/api.cursor.com";
export const [AUD, SUB] = ["api.cursor.com:aud", "api.cursor.com:sub"];

export function allow(Condition, more = {}) {
  const Action = "sts:AssumeRoleWithWebIdentity";
  return { Effect: "Allow", Principal: { Federated: PROVIDER }, Action, Condition, ...more };
}

export const deny = (condition, more = {}) => allow(condition, { Effect: "Deny", ...more });
export const policy = (...Statement) => ({ Version: "2012-10-17", Statement });
export const onSubject = (operator, values) => ({ [operator]: { [SUB]: values } });

export const CURSORS_EXAMPLE = allow({
  StringEquals: { [AUD]: "sts.amazonaws.com" },
  StringLike: { [SUB]: "user:*" },
});
export const ONE_TEAM = allow({
  StringEquals: { [AUD]: "sts.amazonaws.com", [SUB]: "team_id:123" },
});
export const ROLE_ASSUMER = "arn:aws:iam::289469326074:role/roleAssumer";
export const onExternalId = (operator, values) => ({ [operator]: { "sts:ExternalId": values } });
export const assumedBy = (AWS, condition, more = {}) =>
  allow(condition, { Principal: { AWS }, Action: "sts:AssumeRole", ...more });

export const FOR_LAMBDA = {
  Effect: "Allow",
  Principal: { Service: "lambda.amazonaws.com" },
  Action: "sts:AssumeRole",
};

/** A role as the AWS CLI prints it. */
export function role(RoleName, ...statements) {
  return {
    Path: "/",
    RoleName,
    RoleId: "AROAEXAMPLEEXAMPLE123",
    Arn: `arn:aws:iam::123456789012:role/${RoleName}`,
    CreateDate: "2026-01-01T00:00:00+00:00",
    AssumeRolePolicyDocument: policy(...statements),
    MaxSessionDuration: 3600,
  };
}
