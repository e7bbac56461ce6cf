#!/usr/bin/env bash
# Runs OpenCL tests on a second implementation, Intel's for x86 CPUs, which micromamba installs.
# Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "$0")/.."
version=2026.2.0
folder=${XDG_CACHE_HOME:-$HOME/.cache}/darknet-tools/intel-opencl-rt-$version
export DARKNET_OPENCL_LIBRARY=$folder/lib/intel-ocl-cpu/libintelocl.so
if [[ ! -e $DARKNET_OPENCL_LIBRARY ]]; then
	micromamba create -q -y -p "$folder" -c conda-forge "intel-opencl-rt=$version" >&2
fi
# With its vectoriser it takes more than ten times as long to build a matrix kernel.
export CL_CONFIG_USE_VECTORIZER=False CL_CONFIG_CPU_VECTORIZER_MODE=1
export CL_CONFIG_LLVM_OPTIONS='-pragma-unroll-threshold=1 -unroll-threshold=0' # nor need it unroll loops
# Go's test cache does not see a change of driver.
CGO_ENABLED=0 exec go test -count=1 -timeout 20m -run 'KernelsAgree|ChainsAgree|WholeNetworks|EveryKernel|TilingsAgree|HalosAgree|HalvesAgree|TestLevels|MatrixUnits|GivesWay|LooseOperands' \
	-skip '/under_Oclgrind' "$@" ./opencl ./robot/mppi
