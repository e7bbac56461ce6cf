#!/usr/bin/env bash
# Runs gofmt, go vet and golangci-lint on the Go, ruff on all Python, and mypy on all but its tests.
set -euo pipefail
cd "$(dirname "$0")/.."

unformatted=$(gofmt -l .)
if [[ -n $unformatted ]]; then
	printf 'not formatted:\n%s\n' "$unformatted"
	exit 1
fi
go vet ./...
golangci=("$PWD/scripts/tool.sh" golangci-lint run --allow-parallel-runners)
"${golangci[@]}"
(cd scripts/gochecks && "${golangci[@]}")
# In this build mode it shares the library's compiled packages, and Go leaves a header with no name.
trap 'rm -f .h' EXIT
CGO_ENABLED=1 GOFLAGS="$(go env GOFLAGS) -buildmode=c-shared" "${golangci[@]}" ./cmd/libdarknet

scripts/tool.sh python -m ruff check --no-cache .
git ls-files -z '*.py' ':!*/test_*.py' ':!*/conftest.py' | xargs -0 scripts/tool.sh python -m mypy --cache-dir /dev/null
