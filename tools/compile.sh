#!/bin/sh
# Compiles dist/cursor-id on current Deno. Arguments, such as --target, go to `deno compile`.
set -eu
cd "$(dirname "$0")/.."

exec deno compile --no-config --no-check -A "$@" -o dist/cursor-id dist/cursor-id.js
