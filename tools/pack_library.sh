#!/bin/sh
# sh tools/pack_library.sh cursor-id-VERSION.tgz: writes cursor-id-library-VERSION.tgz beside it.
# That is the same package without the command, and so without a copy of Deno. It installs on
# Windows too, which the whole package refuses by its `os` list. npm prints that list, advice and all.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -xzf "$1" -C "$scratch"
(
  cd "$scratch/package"
  npm pkg delete bin os scripts optionalDependencies
  npm pkg set --json files='["dist/library", "dist/LICENSES.txt", "docs", "CHANGELOG.md"]'
  npm pack --silent --pack-destination .. >/dev/null
)
name=$(basename "$1")
mv "$scratch"/*.tgz "$(dirname "$1")/cursor-id-library-${name#cursor-id-}"
