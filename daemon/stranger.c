// SPDX-License-Identifier: MIT
#include "daemon/stranger.h"

#include "shim/caller.h"

static bool is_other_user(const struct daemon *daemon, int64_t caller)
{
	return caller != CALLER_UNKNOWN && !daemon_admits(daemon, caller);
}

bool is_stranger(const struct daemon *daemon, int fd)
{
	return is_other_user(daemon, caller_of(fd));
}

bool is_waiting_stranger(const struct daemon *daemon, int fd)
{
	int64_t caller = caller_of(fd);

	return caller != CALLER_GONE && is_other_user(daemon, caller);
}
