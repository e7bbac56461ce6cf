#!/usr/bin/env bash
# Runs the host's kernel tests for arm64 on another Linux machine, under Debian's qemu-user-static.
# It leaves out the tests that are slow there and reach no more assembly. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")/.."
CGO_ENABLED=0 GOOS=linux GOARCH=arm64 exec go test -exec qemu-aarch64-static -short -run 'Agree|NaN' \
	-skip '//winograd_late' "$@" ./host/...
