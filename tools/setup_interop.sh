#!/bin/sh
# Installs the real programs that `deno task test:interop` and `deno task bench` run against.
# For Debian and its relatives; needs micromamba and npm.
set -eu
cd "$(dirname "$0")/.."

[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
missing=
for package in curl docker-registry fish git iproute2 jq libnginx-mod-http-headers-more-filter \
  nginx-light openssl time tmux wrk zsh; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
if [ -n "$missing" ]; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
fi

# Only promtool is wanted, and installing its package would start a server.
if [ ! -x .tools/debian/usr/bin/promtool ]; then
  $sudo apt-get update -qq
  mkdir -p .tools/debian
  (cd .tools/debian && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb . && rm ./*.deb)
fi

# Only systemd-analyze is wanted, with whichever of its libraries this machine lacks.
if [ ! -x .tools/systemd/usr/bin/systemd-analyze ]; then
  $sudo apt-get update -qq
  mkdir -p .tools/systemd
  apt-get install -s --no-install-recommends systemd | awk '/^Inst lib/ { print $2 }' | (
    cd .tools/systemd && xargs apt-get download -qq systemd libsystemd-shared &&
      for deb in *.deb; do dpkg-deb -x "$deb" . && rm "$deb"; done
  )
fi

. tools/conda.sh
conda_install .tools/interop actionlint=1.7 awscli=2 caddy=2.11.1 crane=0.21 etcd=3.4 \
  kubernetes-client=1.34 kubernetes-server=1.34 minio-server=2025.01 oauth2-proxy=7 \
  shellcheck=0.11 traefik=3.7 valkey-server=9 vault=2
# These would clash with the above, or put a second node on the tests' PATH.
conda_install .tools/python boto3=1 google-cloud-sdk=588
conda_install .tools/secrets gh=2 moto=5
conda_install .tools/python-kubernetes python-kubernetes=33
conda_install .tools/kubernetes-1.33 kubernetes-server=1.33
conda_install .tools/fastmcp fastmcp=3.1.0
conda_install .tools/bun bun=1.3
conda_install .tools/node-22 nodejs=22.22
conda_install .tools/tofu opentofu=1.11 terraform-provider-aws=6 terraform-provider-azuread=3 \
  terraform-provider-azurerm=4 terraform-provider-google=7 terraform-provider-vault=5

npm ci --prefix tests/interop/clients --ignore-scripts --loglevel error
