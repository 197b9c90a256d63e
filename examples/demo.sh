#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: demo.sh BUILD PYTHON
# Trains the same model as one rank of 2 and as one rank of 16, and compares the two.
set -euo pipefail

trainemu=$1/bin/trainemu
python=$2
out=$(mktemp -d "$1/demo.XXXXXX")

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

# One compute thread and a slow link, so that a machine with two cores keeps up.
export OMP_NUM_THREADS=1
for world in 2 16; do
	show "$trainemu" run --world "$world" --rate 100mbit --latency 1ms \
		--out "$out/world-$world" -- "$python" "$(dirname "$0")/train.py"
done
show "$trainemu" report "$out/world-16" | tail -n 1
show "$trainemu" report "$out/world-2" "$out/world-16"
