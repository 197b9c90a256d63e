// SPDX-License-Identifier: MIT
#include "cli/module.h"

#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INITIAL_USER_NAMESPACE 0xeffffffd /* its inode */

bool read_line_of(const char *path, char *line, size_t size)
{
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, (int)size, file);

	if (file)
		fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

bool module_version(char *version, size_t size)
{
	return read_line_of("/sys/module/trainemu/version", version, size);
}

bool module_permitted(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];
	const unsigned int needed = 1u << CAP_NET_ADMIN | 1u << CAP_SYS_ADMIN;
	struct stat namespace;

	if (!stat("/proc/self/ns/user", &namespace) && namespace.st_ino != INITIAL_USER_NAMESPACE)
		return false;
	return !syscall(SYS_capget, &header, data) && (data[0].effective & needed) == needed;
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
