import type { Group } from "../../args/command.ts";
import { BRIEFS } from "../briefs.ts";
import aws from "./aws.ts";
import docker from "./docker.ts";
import git from "./git.ts";
import vault from "./vault.ts";

// Tools call these for every command, and loading all four is quicker than a second import.
const helper: Group = {
  brief: BRIEFS.helper,
  commands: {
    aws: () => Promise.resolve({ default: aws }),
    "aws-cache": () => import("./aws_cache.ts"),
    vault: () => Promise.resolve({ default: vault }),
    git: () => Promise.resolve({ default: git }),
    docker: () => Promise.resolve({ default: docker }),
    mask: () => import("./mask.ts"),
  },
  examples: ["cursor-id helper docker list"],
};

export default helper;
