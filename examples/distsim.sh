#!/bin/bash
# SPDX-License-Identifier: MIT
# DistSim's search: a BERT of 48 layers on 16 A10s in 4 nodes. Options go to "trainemu predict".
set -euo pipefail

trainemu=${TRAINEMU:-$(command -v build/bin/trainemu || echo trainemu)}

table() {
	echo tp,pp
	for tp in 1 2 4 8 16; do
		for ((pp = 1; tp * pp <= 16; pp *= 2)); do
			echo "$tp,$pp"
		done
	done
}

table | "$trainemu" predict --csv - --model bert-large --set model.layers=48 --gpu a10 --world 16 \
	--global-batch 16 --micro-batch 1 --sequence-parallel off "$@" |
	cut -d, -f1-3 | tail -n +2 | sort -t, -g -k3 |
	awk -F, '{ printf "tp %2d  pp %2d  dp %2d  %6.3f steps/s\n", $1, $2, 16 / $1 / $2, 1 / $3 }
		NR == 1 { best = $3 }
		END { printf "best over worst: %.2fx\n", $3 / best }'
