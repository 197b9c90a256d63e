/* SPDX-License-Identifier: MIT */
/* What the kernel tells of itself, and allows us. */
#ifndef CLI_HOST_H
#define CLI_HOST_H

#include <linux/capability.h>
#include <stdbool.h>
#include <stddef.h>

/* The first line of a file, without its end. False if it cannot be read. */
bool read_line_of(const char *path, char *line, size_t size);

/* In our own user namespace. */
bool has_capability(int capability);

#endif
