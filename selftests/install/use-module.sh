#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: use-module.sh TRAINEMU
# In a guest that has the module loaded: a cluster comes up on it, and goes down again.
set -euxo pipefail

[[ "trainemu $(</sys/module/trainemu/version)" == "$("$1" --version)" ]]
out=$(mktemp -d)
"$1" up --engine kernel --world 8 --fabric ethernet-10g --out "$out"
ip link show trainemu0
"$1" down
grep -E '"engine": *"kernel"' "$out/report.json"
