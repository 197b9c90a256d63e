# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts in this folder share.

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# Waits until no other script is installing into that folder.
lock_folder() {
	mkdir -p "$(dirname "$1")"
	exec 9>"$1.lock"
	flock 9
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "there is no sudo here; run this as root, then try again: $*"
	fi
}

# Waits for the lock, since a machine that has just booted is often still upgrading itself.
apt_get_as_root() {
	local output

	output=$(as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 "$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# One unreachable repository fails the update, though the others may have all that is needed.
update_package_lists() {
	apt_get_as_root update || say "some package lists could not be updated"
}

# Usage: download_packages DIR PACKAGE...
download_packages() {
	(cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}")
}
