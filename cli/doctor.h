/* SPDX-License-Identifier: MIT */
/* What doctor's checks share. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include <stdbool.h>

enum finding {
	FINDING_OK,
	FINDING_NOTE,
	FINDING_PROBLEM,
};

/* One line on standard output, after the finding's label. */
__attribute__((format(printf, 2, 3))) void doctor_say(enum finding finding, const char *format,
						      ...);

/* False for a problem. */
bool doctor_check_module(void);

#endif
