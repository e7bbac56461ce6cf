#!/usr/bin/env bash
# Runs published cfgs with random weights here, and in OpenCV or Debian's darknet, and compares the raw outputs.
# Needs Debian's python3-opencv and darknet, and the cfgs in ../shared/cfg-zoo.
# Usage: scripts/check-engines.sh [GO TEST FLAGS]    DARKNET_TEST_OPENCL=N checks that OpenCL device too
set -euo pipefail
cd "$(dirname "$0")/.."
ENGINES_PYTHON=${ENGINES_PYTHON:-/usr/bin/python3} exec go test ./internal/zoo -count=1 -timeout 30m -v -run TestRawOutputs "$@"
