#!/bin/sh
# RELEASE is a release's download address, and SHA256 is the checksum in its notes.
set -eu

f=$(mktemp) && curl -fsSLo "$f" "$RELEASE/install.sh" && { { shasum -a 256 || sha256sum; } <"$f" 2>/dev/null | grep -q "^$SHA256 " || ! echo "wrong SHA-256" >&2; } && sh "$f" || exit
PATH=$PATH:$HOME/.local/bin
cursor-id setup
