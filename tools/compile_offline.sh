#!/bin/sh
# Compiles dist/cursor-id for the tests, where Deno's download site cannot be reached. `deno compile`
# normally downloads a runtime; conda-forge's Deno 1.41 is the newest there that can be its own.
# That runtime has known flaws, so this binary is not for deployment.
set -eu
cd "$(dirname "$0")/.."

. tools/conda.sh
conda_install .tools/offline-deno deno=1.41.0

deno=$PWD/.tools/offline-deno/bin/deno
# The benchmark names an empty program instead, to measure against.
entry=${1:-dist/program/main.js} output=${2:-dist/cursor-id}
rm -f "$output"
DENORT_BIN=$deno DENO_DIR=$PWD/.tools/offline-cache DENO_NO_UPDATE_CHECK=1 "$deno" compile \
  --no-config --no-check -A --unstable-ffi --unstable-fs --unstable-net --unstable-http \
  --v8-flags=--max-semi-space-size=2,--no-maglev -o "$output" "$entry"
# It would leave the file writable by everyone.
chmod 755 "$output"
