#!/bin/sh
# Compiles dist/cursor-id on current Deno. Arguments, such as --target, go to `deno compile`.
set -eu
cd "$(dirname "$0")/.."

# A compiled program keeps its code cache in the shared temporary folder, where another user could
# plant one for it to run.
exec deno compile --no-config --no-check --no-code-cache -A "$@" -o dist/cursor-id dist/cursor-id.js
