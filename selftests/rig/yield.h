/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_RIG_YIELD_H
#define SELFTESTS_RIG_YIELD_H

/* Ends the nap of a proxy thread, which a kernel may have given something to do. */
void proxy_wake(void);

#endif
