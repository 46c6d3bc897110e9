#!/bin/sh
# Runs the command tests on the nearest thing to a release's Mac binary that Linux can give without
# downloading Deno's compiled runtime. Arguments name other tests to run instead.
#
# The stand-in is `deno run` with the flags of compile.sh. Like that runtime, it gets the caller's
# NODE_CHANNEL_FD and DENO_LOG, does not see what only `deno run` reads, and stays within a Mac's
# 256 open files. The tests' PATH has only the commands that a stock Mac has.
set -eu
cd "$(dirname "$0")/.."

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# Some tests run it as another user.
chmod 755 "$folder"
cp -R dist/program "$(deno eval 'console.log(Deno.execPath())')" "$folder"
flags=$(grep -o -e '--v8-flags=[^ ]*' tools/compile.sh)

# Perl, because a shell would change the environment.
cat >"$folder/cursor-id" <<END
#!/usr/bin/env -S PERL_BADLANG=0 /usr/bin/perl
use Cwd "abs_path";
delete \$ENV{PERL_BADLANG};
my %unseen = (NODE_OPTIONS => undef, DENO_V8_FLAGS => undef, DENO_COVERAGE_DIR => undef,
  HOME => "$folder", DENO_DIR => "/dev/null", DENO_DISABLE_NODE_SHIM => 1,
  DENO_NO_PACKAGE_JSON => 1, DENO_NO_UPDATE_CHECK => 1);
for (keys %unseen) {
  \$ENV{"STAND_IN_\$_"} = delete \$ENV{\$_} if exists \$ENV{\$_};
  \$ENV{\$_} = \$unseen{\$_} if defined \$unseen{\$_};
}
\$ENV{STAND_IN} = join " ", keys %unseen;
exec "$(command -v prlimit)", "--nofile=256", "$folder/deno", qw(run -A --quiet --no-config --no-lock
  --no-code-cache $flags), "$folder/main.js", abs_path(\$0), @ARGV;
END
cat >"$folder/main.js" <<END
for (const name of [...Deno.env.get("STAND_IN").split(" "), "STAND_IN"]) {
  const value = Deno.env.get("STAND_IN_" + name);
  Deno.env.delete("STAND_IN_" + name);
  value === undefined ? Deno.env.delete(name) : Deno.env.set(name, value);
}
const [self, ...args] = Deno.args;
Object.defineProperties(Deno, { execPath: { value: () => self }, args: { value: args } });
await import("./program/main.js");
END
chmod 755 "$folder/cursor-id"

mkdir "$folder/bin"
for name in awk base64 basename bash cat chgrp chmod chown cmp cp curl cut date dd diff dirname \
  echo env expr false find git grep head id kill ln ls mkdir mkfifo mktemp mv nohup od openssl perl \
  pgrep printenv printf ps pwd readlink rm rmdir sed seq shasum sleep sort tail tar tee test touch tr \
  true uname uniq wc xargs yes zsh; do
  ln -s "$(which "$name")" "$folder/bin"
done
ln -s "$(command -v bash)" "$folder/bin/sh"

[ $# -gt 0 ] || set -- tests/cli
CURSOR_ID_TEST_BINARY=$folder/cursor-id PATH=$folder/bin \
  "$folder/deno" test -A --no-check --parallel "$@"
