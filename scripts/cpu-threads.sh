#!/usr/bin/env bash
# Prints the host's milliseconds on 1 to 16 threads: a training step of the two bundled CIFAR-10
# networks, and one image through each cfg given.
#
#   scripts/cpu-threads.sh ./darknet yolov4-tiny.cfg resnet50.cfg
set -euo pipefail
darknet=${1:?usage: cpu-threads.sh DARKNET [CFG...]}
shift
counts=()
for threads in 1 2 4 8 16; do
  if ((threads <= $(getconf _NPROCESSORS_ONLN))); then counts+=("$threads"); fi
done

row() {
  printf '| %s' "$(basename "$1") ${2:+step}"
  for threads in "${counts[@]}"; do
    printf ' | %.2f' "$("$darknet" bench "$@" --device host --threads "$threads" --time 1s --json 2>/dev/null | sed -E 's/.*"ms":([0-9.]+).*/\1/')"
  done
  echo ' |'
}

"$darknet" devices 2>/dev/null | grep -i host || true
printf '| Threads'
printf ' | %s' "${counts[@]}"
echo ' |'
row cfg/cifar-small.cfg --train
row cfg/cifar.cfg --train
for cfg in "$@"; do row "$cfg"; done
