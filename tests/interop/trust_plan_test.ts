import assert from "node:assert/strict";
import { assertFails } from "../support/harness.ts";
import { PROVIDER } from "../support/iam_policies.ts";
import { documented, interopTest } from "../support/programs.ts";
import { useTofu } from "../support/tofu.ts";

/** With these settings the provider plans new resources without calling anybody. */
const OFFLINE = `provider "aws" {
  region = "us-east-1"
  access_key = "test"
  secret_key = "test"
  skip_credentials_validation = true
  skip_requesting_account_id = true
  skip_metadata_api_check = true
}`;

const MODULE = `variable "subject" {}
data "aws_iam_policy_document" "trust" {
  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type = "Federated"
      identifiers = ["${PROVIDER}"]
    }
    condition {
      test = "StringLike"
      variable = "api.cursor.com:sub"
      values = [var.subject]
    }
  }
}
resource "aws_iam_role" "agent" {
  count = 1
  assume_role_policy = data.aws_iam_policy_document.trust.json
}`;

interopTest(
  "a real plan fails with an open role in a module, and passes once mended",
  async (box) => {
    useTofu(box);
    box.write("role/main.tf", MODULE);
    const lines = documented("docs/trust.md", "show -json").replaceAll("terraform", "tofu");
    function check(subject) {
      box.write(
        "main.tf",
        `${OFFLINE}\nmodule "ci" {\nsource = "./role"\nsubject = "${subject}"\n}`,
      );
      return box.spawn(["sh", "-ec", `tofu init >/dev/null; ${lines}`]).done;
    }
    const open = await check("user:*");
    assertFails(open, 1);
    assert.match(open.stdout, /role module.ci.aws_iam_role.agent\[0\], statement 1: open/);
    const mended = await check("team_id:123");
    assertFails(mended, 0);
    assert.match(mended.stdout, /Checked 1 role: no stranger gets in/);
    assertFails(await box.run("trust check tfplan"), 2, /show -json/);

    box.write(
      "later.tf",
      `resource "aws_iam_openid_connect_provider" "later" {
    url = "https://issuer.test"
    client_id_list = ["a"]
  }
  resource "aws_iam_role" "later" {
    assume_role_policy = jsonencode({ Statement = [{ Principal = { Federated = aws_iam_openid_connect_provider.later.arn } }] })
  }`,
    );
    const unknown = await check("team_id:123");
    assertFails(unknown, 1);
    assert.match(
      unknown.stdout,
      /role aws_iam_role.later: cannot be judged\n.*until it is applied/,
    );
  },
);

interopTest("the first plan of what trust aws prints passes trust check", async (box) => {
  useTofu(box);
  box.env.CURSOR_ID_ISSUER = "https://issuer.test";
  box.write("main.tf", OFFLINE);
  const printed = await box.sh(`${documented("docs/trust.md", "--format terraform >")}
    tofu init >/dev/null
    ${documented("docs/trust.md", "show -json").replaceAll("terraform", "tofu")}`);
  assert.match(printed, /role aws_iam_role.cursor_agent, statement 1: no stranger gets in/);
});
