#!/bin/sh
# Cursor captures the disk after this script and starts later agents from it, so it may use
# credentials but must not leave any. Set ROLE_ARN and CURSOR_ID_GIT_URL in the agent's environment.
set -eu

command -v cursor-id >/dev/null || npm install -g --install-links "git+$CURSOR_ID_GIT_URL"

# The profile holds a command, not a key.
aws configure set profile.cursor.credential_process \
  "cursor-id aws --role-arn $ROLE_ARN --sub-claim team_id"

aws s3 cp s3://my-bucket/deps.tar . --profile cursor
