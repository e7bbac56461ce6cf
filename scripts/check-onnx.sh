#!/usr/bin/env bash
# Compares exported models, run by ONNX Runtime, with our own results, and prints the differences.
# Usage: scripts/check-onnx.sh [PYTHON]    a Python that has numpy, onnx and onnxruntime
set -euo pipefail
ONNX_PYTHON=$(command -v "${1:-python3}")
[[ $ONNX_PYTHON == /* ]] || ONNX_PYTHON=$PWD/$ONNX_PYTHON
export ONNX_PYTHON
cd "$(dirname "$0")/.."
go test ./onnx -count=1 -run TestRuntime -v
