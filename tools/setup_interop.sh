#!/bin/sh
# Installs the real programs that `deno task test:interop` and `deno task bench` run against.
# For Debian and its relatives; needs micromamba and npm.
set -eu
cd "$(dirname "$0")/.."

missing=
for package in curl fish git jq nginx-light openssl time tmux wrk zsh; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
if [ -n "$missing" ]; then
  [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
fi

. tools/conda.sh
conda_install .tools/interop actionlint=1.7 awscli=2 etcd=3.4 kubernetes-client=1.34 \
  kubernetes-server=1.34 minio-server=2025.01 oauth2-proxy=7 vault=2

npm ci --prefix tests/interop/clients --ignore-scripts --loglevel error
