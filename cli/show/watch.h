/* SPDX-License-Identifier: MIT */
/* trainemu show --watch */
#ifndef CLI_SHOW_WATCH_H
#define CLI_SHOW_WATCH_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/show/status.h"

/* Takes over @status, and follows its cluster until that ends. Returns the exit status. */
int show_watch(struct json_object *status, int64_t interval_ns, bool json);

#endif
