#!/usr/bin/env bash
# Builds the archives, the .deb packages and their checksums into dist/. It publishes nothing.
# At a tag the packages carry its version; elsewhere they are a snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

mkdir -p completions
for shell in bash zsh fish; do
	go run -trimpath ./cmd/darknet completion $shell >completions/darknet.$shell
done

# Windows' binary has every module that the others have.
{
	echo "Go $(go env GOROOT)"
	GOOS=windows go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/darknet | sort -u
} | while read -r module folder; do
	printf '\n==== %s ====\n\n' "$module"
	find "$folder" -maxdepth 1 -type f \( -iname 'LICENSE*' -o -name 'NOTICE*' \) -exec cat {} +
done >THIRD-PARTY-LICENSES

mode=--snapshot
if git describe --tags --exact-match >/dev/null 2>&1; then
	mode=--skip=publish
fi
exec scripts/tool.sh goreleaser release --clean "$mode" "$@"
