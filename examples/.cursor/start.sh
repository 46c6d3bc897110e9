#!/bin/sh
# Runs in each agent, after the disk is restored: the place for anything that holds a token.
set -eu

file=${TOKEN_FILE:-/dev/shm/api.jwt}
cursor-id issue --aud https://api.example.com --output "$file"
cursor-id issue --aud https://api.example.com --output "$file" --watch >"$file.log" 2>&1 &
