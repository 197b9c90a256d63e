/* SPDX-License-Identifier: MIT */
/* The clock of the record, and of all that the command times. */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include <stdint.h>

int64_t now_ns(void);

#endif
