/* SPDX-License-Identifier: MIT */
/* Whether this host has trainemu.ko, and whether we may use it. */
#ifndef CLI_MODULE_H
#define CLI_MODULE_H

#include <stdbool.h>
#include <stddef.h>

/* False if it is not loaded. */
bool module_version(char *version, size_t size);

/* The module asks for CAP_NET_ADMIN and the peers' namespace for CAP_SYS_ADMIN, on the host. */
bool module_permitted(void);

/* NULL if the kernel engine can be used, or else why not. */
const char *module_obstacle(void);

#endif
