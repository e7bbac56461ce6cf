#!/usr/bin/env bash
# Prints the host's milliseconds on 1 to 16 threads, for each quoted set of arguments of `darknet bench`.
#
#   scripts/cpu-threads.sh ./darknet "cfg/cifar-small.cfg --train" yolov4-tiny.cfg
set -euo pipefail
darknet=${1:?usage: cpu-threads.sh DARKNET ARGUMENTS...}
shift
counts=()
for threads in 1 2 4 8 16; do
  if ((threads <= $(getconf _NPROCESSORS_ONLN))); then counts+=("$threads"); fi
done

"$darknet" devices 2>/dev/null | grep -i host || true
printf '| Threads'
printf ' | %s' "${counts[@]}"
echo ' |'
for work in "$@"; do
  read -ra arguments <<<"$work"
  printf '| %s' "$work"
  for threads in "${counts[@]}"; do
    result=$("$darknet" bench --device host --threads "$threads" --time 300ms --json "${arguments[@]}")
    printf ' | %.2f' "$(sed -E 's/.*"ms":([0-9.]+).*/\1/' <<<"$result")"
  done
  echo ' |'
done
