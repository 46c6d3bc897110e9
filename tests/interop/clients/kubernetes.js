// Prints the context that Kubernetes' Node client chooses, or with an argument, who it is there.
import process from "node:process";
import { AuthenticationV1Api, KubeConfig } from "@kubernetes/client-node";

const config = new KubeConfig();
config.loadFromDefault();
if (process.argv[2]) {
  const api = config.makeApiClient(AuthenticationV1Api);
  console.log((await api.createSelfSubjectReview({ body: {} })).status.userInfo.username);
} else console.log(config.getContextObject(config.getCurrentContext()).name);
