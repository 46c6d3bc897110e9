"""Prints the context that Kubernetes' Python client chooses, or with an argument, who it is there."""
import sys

from kubernetes import client, config

if sys.argv[1:]:
    config.load_kube_config()
    print(client.AuthenticationV1Api().create_self_subject_review({}).status.user_info.username)
else:
    print(config.list_kube_config_contexts()[1]["name"])
