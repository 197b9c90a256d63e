/* SPDX-License-Identifier: MIT */
/* Folders for --out. These return 0, or an exit status after saying why. */
#ifndef CLI_OUT_H
#define CLI_OUT_H

#include <stddef.h>

/* Makes @path, unless it is an empty folder. */
int folder_take(const char *path);
int folder_make_dated(char *name, size_t size);

#endif
