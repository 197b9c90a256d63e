#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: demo.sh BUILD PYTHON
# Trains the same model as one rank of 4 and as one rank of 64, and compares the two.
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
for world in 4 64; do
	show "$trainemu" run --world "$world" --rate 200mbit --latency 500us \
		--out "$out/world-$world" -- "$python" "$(dirname "$0")/train.py"
done
show "$trainemu" report "$out/world-4" "$out/world-64"
