#!/usr/bin/env bash
# Builds the archives, the .deb packages, the wheel and their checksums into dist/. It publishes nothing.
# Their version is that of python/pyproject.toml. At a tag, which must agree, they are a release; elsewhere a snapshot.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

VERSION=$(sed -n 's/^version = "\(.*\)"/\1/p' python/pyproject.toml)
export VERSION
mode=--snapshot
if tag=$(git describe --tags --exact-match 2>/dev/null); then
	mode=--skip=publish
	if [[ $tag != "v$VERSION" ]]; then
		echo "the tag is $tag, but python/pyproject.toml has the version $VERSION" >&2
		exit 1
	fi
fi

mkdir -p completions
for shell in bash zsh fish; do
	go run -trimpath ./cmd/darknet completion $shell >completions/darknet.$shell
done

{
	echo "Go $(go env GOROOT)"
	for system in linux darwin windows; do
		GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/darknet
	done | sort -u
} | while read -r module folder; do
	printf '\n==== %s ====\n\n' "$module"
	find "$folder" -maxdepth 1 -type f \( -iname 'LICENSE*' -o -name 'NOTICE*' \) -exec cat {} +
	find "$folder" -maxdepth 2 -path '*/licenses/ftl.txt' -exec cat {} + # to which FreeType's LICENSE only points
done >THIRD-PARTY-LICENSES

# The library takes a C compiler, so it goes into the .deb and the wheel of this machine's processor alone.
rm -rf build python/build
mkdir -p build/library/{amd64,arm64,arm}
scripts/install-library.sh "build/library/$(go env GOARCH)"
scripts/tool.sh python -m pip wheel -q --disable-pip-version-check --wheel-dir build/wheel ./python

scripts/tool.sh goreleaser release --clean "$mode" "$@"
cp build/wheel/*.whl dist/
