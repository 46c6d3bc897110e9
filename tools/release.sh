#!/bin/sh
# sh tools/release.sh FOLDER URL: adds the library's tarball, install.sh and SHA256SUMS to the
# binaries and the npm tarball in FOLDER, which will be served at URL. Prints the release's notes.
set -eu
tools=$(cd "$(dirname "$0")" && pwd)
cd "$1"

sh "$tools/pack_library.sh" cursor-id-[0-9]*.tgz
checksums=$(sha256sum cursor-id-*-*-* | tr '\n' ' ')
sed -e "s|@RELEASE@|$2|" -e "s|@CHECKSUMS@|$checksums|" "$tools/install.sh" >install.sh
rm -f SHA256SUMS
sums=$(sha256sum -- *)
echo "$sums" >SHA256SUMS
sum=$(sha256sum <install.sh)

cat <<NOTES
Install this version:

\`\`\`sh
f=\$(mktemp) && curl -fsSLo "\$f" $2/install.sh && { { shasum -a 256 || sha256sum; } <"\$f" 2>/dev/null | grep -q "^${sum%% *} " || ! echo "wrong SHA-256" >&2; } && sh "\$f"
\`\`\`
NOTES
