#!/bin/sh
# A tour of cursor-id against the emulator, in a temporary home.
set -eu

if [ "${1-}" != tour ]; then
  root=$(cd "$(dirname "$0")/.." && pwd)
  demo=$(cd "$(mktemp -d /tmp/demo-XXX)" && pwd -P)
  trap 'rm -rf "$demo"' EXIT
  mkdir "$demo/bin"
  cat >"$demo/bin/cursor-id" <<'END'
#!/bin/sh
CURSOR_ID_LAUNCH_PATH=$0 exec deno run -A --no-config --no-lock "$CURSOR_ID_BUNDLE" "$@"
END
  deno bundle --quiet --config "$root/deno.json" -o "$demo/server.js" "$root/tools/demo_server.ts"
  chmod +x "$demo/bin/cursor-id"
  export HOME="$demo" PATH="$demo/bin:$PATH" CURSOR_ID_BUNDLE="$root/dist/program/main.js" \
    CURSOR_DATA_DIR="$demo/.cursor" CURSOR_ID_CONFIG="$demo/config.jsonc" \
    CURSOR_ID_CACHE_DIR="$demo/cache" XDG_STATE_HOME="$demo/state" \
    DENO_NO_UPDATE_CHECK=1
  unset CURSOR_ID_WATCH XDG_CONFIG_HOME GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
  cd "$demo"
  cursor-id emulate -- sh "$root/tools/demo.sh" tour
  exit
fi

# step STATUS COMMAND: shows a command, runs it, and stops the tour on any other exit status.
step() {
  printf '\n$ %s\n' "$2"
  sh -c "$2" 2>&1 && status=0 || status=$?
  [ "$status" = "$1" ] || { echo "demo: expected exit $1, got $status" >&2; exit 1; }
}

mkfifo address
deno run -A --no-config --no-lock server.js >address &
server=$!
trap 'kill "$server"; cursor-id bridge watch --stop >/dev/null' EXIT
read -r url <address
echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami"}}' >whoami.json

echo "# On a laptop: tools is your own MCP server. The repository shop declares docs, and is"
echo "# signed in to it, but its worktree is not."
mkdir -p .cursor shop/.cursor
echo "{ \"mcpServers\": { \"tools\": { \"url\": \"$url\" } } }" >.cursor/mcp.json
echo "{ \"mcpServers\": { \"docs\": { \"url\": \"${url%/mcp}/docs\" } } }" >shop/.cursor/mcp.json
git init -q shop
git -C shop add .
git -C shop -c user.name=demo -c user.email=demo@example.com commit -q -m Start
git -C shop worktree add -q ../shop-fix
project=.cursor/projects/$(cursor-id bridge slug shop)
mkdir -p "$project"
echo '{"docs":{"tokens":{"access_token":"made-up"},"clientInfo":{"client_id":"demo"}}}' \
  >"$project/mcp-auth.json"
export BROWSER="curl -sL --noproxy 127.0.0.1,localhost"
step 0 'cursor-id mcp setup shop --yes --no-service </dev/null'
step 0 "cursor-id mcp connect $url <whoami.json"

printf '\n# In a cloud agent (here, the emulator): get a token, or reach the same server with one.\n'
step 0 'cursor-id issue --aud sts.amazonaws.com | cursor-id inspect'
step 0 "cursor-id mcp connect $url --aud tools <whoami.json"

printf '\n# In a service: accept your team, and nobody else.\n'
step 0 'cursor-id issue --aud api | cursor-id verify --aud api --team 123'
step 1 'cursor-id issue --aud api | cursor-id verify --aud api --team 456'

printf '\n# When something is off.\n'
step 0 'chmod 644 state/cursor-id/mcp/*.json'
step 1 'cursor-id doctor --only mcp'
step 0 'cursor-id doctor --only mcp --fix'

printf '\n# And to leave.\n'
step 0 'cursor-id mcp setup --undo --yes'
