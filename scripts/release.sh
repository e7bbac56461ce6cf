#!/usr/bin/env bash
# Builds the archives, the .deb packages and their checksums into dist/. It publishes nothing.
# At a tag the packages carry its version; elsewhere they are a snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."

mode=--snapshot
if git describe --tags --exact-match >/dev/null 2>&1; then
	mode=--skip=publish
fi
exec scripts/tool.sh goreleaser release --clean "$mode" "$@"
