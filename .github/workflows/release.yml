name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binaries:
    uses: ./.github/workflows/binaries.yml

  package:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the tag is this version
        run: test "v$(node -p 'require("./package.json").version')" = "$GITHUB_REF_NAME"
      - run: mkdir package && npm pack --pack-destination package && cp dist/LICENSES.txt package
      - uses: actions/upload-artifact@v6
        with:
          name: package
          path: package

  # Only this job can write, and it runs no dependency's code.
  publish:
    needs: [binaries, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: release
          merge-multiple: true
      - run: cp schema/identity.schema.json release
      - run: sh tools/release.sh release "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" > notes.md
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md release/*
        env:
          GH_TOKEN: ${{ github.token }}
