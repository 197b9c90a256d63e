#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: in-guest.sh PACKAGES KERNEL
# In a guest: dpkg installs the packages in that folder, DKMS builds the module, which is then
# used, and a purge leaves nothing.
set -euxo pipefail

# This installs into /usr and loads a module, so it must be the guest of selftests/guest/run.
[[ -f /run/job/command ]]

ln -sfn "$(realpath "$2/build")" "/lib/modules/$(uname -r)/build"
dpkg -i "$1"/{trainemu,trainemu-presets,trainemu-dkms,libemu0,libemu0-dev}_*.deb
[[ $(dkms status trainemu) == *"$(uname -r)"*': installed' ]]
modprobe trainemu
"$(dirname "$0")/use-module.sh" trainemu
rmmod trainemu

read -ra flags <<<"$(pkg-config --cflags --libs libemu)"
cc -o /tmp/scaling /usr/share/doc/trainemu/examples/scaling.c "${flags[@]}"
/tmp/scaling

dpkg --purge trainemu trainemu-presets trainemu-dkms libemu0 libemu0-dev
left=$(find /usr/{bin,include,lib,share,src} /usr/lib/*-gnu /var/lib/dkms -maxdepth 1 \
	\( -name 'trainemu*' -o -name 'libemu*' \) && find /lib/modules/ -name 'trainemu*')
[[ ! $left ]]
echo "the packages install, work and purge"
