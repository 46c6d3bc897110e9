#!/bin/sh
# sh tools/release.sh FOLDER URL: adds install.sh and SHA256SUMS to the binaries and the npm
# tarball in FOLDER, which will be served at URL. Prints the release's notes.
set -eu
template=$(cd "$(dirname "$0")" && pwd)/install.sh
cd "$1"

checksums=$(sha256sum cursor-id-*-*-* | tr '\n' ' ')
sed -e "s|@RELEASE@|$2|" -e "s|@CHECKSUMS@|$checksums|" "$template" >install.sh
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
