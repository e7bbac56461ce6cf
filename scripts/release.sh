#!/usr/bin/env bash
# Builds the archives, the .deb packages and their checksums into dist/. It publishes nothing.
# At a tag the packages carry its version; elsewhere they are a snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."

goreleaser=(goreleaser)
command -v goreleaser >/dev/null || goreleaser=(go run github.com/goreleaser/goreleaser/v2@v2.15.1)
mode=--snapshot
if git describe --tags --exact-match >/dev/null 2>&1; then
	mode=--skip=publish
fi
exec "${goreleaser[@]}" release --clean "$mode" "$@"
