// SPDX-License-Identifier: MIT
#include "cli/module.h"

#include <sys/stat.h>

#include "cli/host.h"

#define INITIAL_USER_NAMESPACE 0xeffffffd /* its inode */

bool module_version(char *version, size_t size)
{
	return read_line_of("/sys/module/trainemu/version", version, size);
}

bool module_permitted(void)
{
	struct stat namespace;

	if (!stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE)
		return false;
	return has_capability(CAP_NET_ADMIN) && has_capability(CAP_SYS_ADMIN);
}

const char *module_obstacle(void)
{
	char version[64];

	if (!module_version(version, sizeof(version)))
		return "trainemu.ko is not loaded; \"trainemu doctor\" tells how to load it";
	if (!module_permitted())
		return "only root can use trainemu.ko; \"sudo trainemu up\" makes a cluster that "
		       "your own jobs can join";
	return NULL;
}
