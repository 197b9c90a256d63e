/* SPDX-License-Identifier: MIT */
/* Loads and unloads the module without starting a process, which takes a debug kernel long. */
#ifndef SELFTESTS_DEBUG_MODULE_H
#define SELFTESTS_DEBUG_MODULE_H

#include <fcntl.h>
#include <sys/syscall.h>

#include "selftests/kmod/rig.h"

static inline int module_open(void)
{
	int fd = open(getenv("TRAINEMU_MODULE") ?: "", O_RDONLY);

	MUST(fd >= 0);
	return fd;
}

/* Both return 0 or a negative errno. */
static inline int module_load(int fd)
{
	return syscall(SYS_finit_module, fd, "", 0) ? -errno : 0;
}

static inline int module_unload(void)
{
	return syscall(SYS_delete_module, "trainemu", O_NONBLOCK) ? -errno : 0;
}

#endif
