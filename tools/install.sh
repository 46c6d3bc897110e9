#!/bin/sh
# Installs the cursor-id binary for this machine: sh install.sh [FOLDER]
# tools/release.sh fills in the address and the checksums, so this file's own SHA-256 pins them all.
set -eu

release='@RELEASE@'
checksums='@CHECKSUMS@'

fail() {
  printf 'cursor-id: error: %s\ncursor-id: hint: %s\n' "$1" "$2" >&2
  exit 1
}

is_writable() {
  mkdir -p "$1" 2>/dev/null && [ -w "$1" ]
}

case $(uname -s)/$(uname -m) in
  Linux/x86_64) name=cursor-id-x86_64-unknown-linux-gnu ;;
  Linux/aarch64 | Linux/arm64) name=cursor-id-aarch64-unknown-linux-gnu ;;
  Darwin/x86_64) name=cursor-id-x86_64-apple-darwin ;;
  Darwin/arm64) name=cursor-id-aarch64-apple-darwin ;;
  *) fail "there is no binary for $(uname -sm)" \
    "cursor-id runs on Linux and macOS, x64 and arm64; on Windows, run this inside WSL" ;;
esac

folder=${1:-/usr/local/bin}
case $folder in -*) fail "usage: sh install.sh [FOLDER]" "the default is /usr/local/bin, else ~/.local/bin" ;; esac
sudo=
if ! is_writable "$folder"; then
  if sudo -n true 2>/dev/null; then
    sudo='sudo -n'
  elif [ $# = 0 ] && [ "${HOME-}" ] && is_writable "$HOME/.local/bin"; then
    folder=$HOME/.local/bin
  else
    fail "cannot write to $folder" "add a folder of your own at the end of the line, such as ~/bin"
  fi
fi

download=$(mktemp)
staged=$folder/.cursor-id.$$
trap 'rm -f "$download"; $sudo rm -f "$staged"' EXIT
trap 'exit 1' HUP INT TERM

curl -fsSL --retry 3 --connect-timeout 20 -o "$download" "$release/$name" ||
  fail "cannot download $release/$name" "nothing was installed; check the network and try again"

# Every Mac has shasum, and every Linux sha256sum.
sum=$({ shasum -a 256 || sha256sum; } <"$download" 2>/dev/null) ||
  fail "neither shasum nor sha256sum works here" "nothing was installed; install one of them"
sum=${sum%% *}
case ${#sum}:$checksums in
  64:*"$sum  $name"*) ;;
  *) fail "the download does not have the SHA-256 of this release's $name" \
    "nothing was installed; it was cut off or replaced on the way" ;;
esac

# A rename leaves a running cursor-id alone, and never shows half a file.
$sudo mkdir -p "$folder"
$sudo install -m 755 "$download" "$staged"
version=$("$staged" --version) || fail "the binary does not run here" "on Linux it needs glibc"
$sudo mv -f "$staged" "$folder/cursor-id"
echo "installed cursor-id $version at $folder/cursor-id"

if [ "$(command -v cursor-id)" != "$folder/cursor-id" ]; then
  quoted=$(cd "$folder" && pwd | sed "s/'/'\\\\''/g")
  echo "your PATH does not lead to it yet; run this, and add it to your shell's start-up file:"
  printf "  export PATH='%s':\"\$PATH\"\n" "$quoted"
fi
