#!/usr/bin/env bash
# Puts the Redis and RTSP servers that the tests start into .cache/servers, unless they are on the PATH.
set -euo pipefail
folder=$(cd "$(dirname "$0")/.." && pwd)/.cache/servers

missing=()
for server in redis-server mediamtx; do
  PATH=$folder/bin:$PATH command -v "$server" >/dev/null || missing+=("$server")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if conda=$(command -v micromamba || command -v mamba || command -v conda); then
  action=create
  [ ! -d "$folder/conda-meta" ] || action=install
  "$conda" "$action" --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${missing[@]}" && exit 0
fi
cat >&2 <<END
Not found: ${missing[*]}. The tests that need it will be skipped.
Install micromamba and run this again; or get Redis with \`sudo apt install redis-server\`,
and mediamtx from https://github.com/bluenviron/mediamtx/releases.
END
