#!/usr/bin/env bash
# Provides FOLDER/bin/node for the agent CLIs, which need a newer Node.js than Debian 12 has.
set -euo pipefail
folder=$1

# The link of an earlier run, whose Node.js may have gone since.
if [[ -L $folder/bin/node ]]; then
    rm "$folder/bin/node"
    rmdir "$folder/bin" "$folder"
fi

new_enough='const [major, minor] = process.versions.node.split(".").map(Number)
if (major > 22 || (major === 22 && minor >= 19)) console.log(process.execPath)'

if node=$(node --eval "$new_enough" 2>/dev/null) && [[ $node ]]; then
    mkdir -p "$folder/bin"
    ln -sf "$node" "$folder/bin/node"
elif command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge 'nodejs>=22.19,<23'
else
    echo "The agent CLIs need Node.js 22.19 or later. Install it, or micromamba to fetch it from conda-forge." >&2
    exit 1
fi
