#!/bin/sh
# Starts a program on a slice of a card of 132 SMs, with the variables set by hand and no lease.
# Usage: by-hand.sh LIBRARY FIRST_SM SMS MEMORY_BYTES PROGRAM...
set -eu
library=$1 first=$2 end=$(($2 + $3)) memory=$4
shift 4
groups=$(seq -s: $((first / 8)) $((end > 120 ? 14 : end / 8 - 1)))
[ "$end" -le 120 ] || groups=$groups:remainder
card=$(nvidia-smi --id=0 --query-gpu=uuid --format=csv,noheader)
account=$(mktemp)
trap 'rm "$account"' EXIT
LD_PRELOAD=$library CUDA_INJECTION64_PATH=$library COREMASK_ACCOUNT=$account \
  CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=$card=$((memory >> 20))M \
  COREMASK_CUDA_SLICES=card=$card,split=8:0,shape=15:8:12,groups=$groups,memory=$memory "$@"
