/* SPDX-License-Identifier: MIT */
/* Changes the links of a running cluster, at once or at a set time. */
#ifndef DAEMON_TUNER_H
#define DAEMON_TUNER_H

#include "daemon/daemon.h"
#include "daemon/link_change.h"

/* NULL with errno set on failure. */
struct tuner *tuner_create(struct daemon *daemon);
void tuner_destroy(struct tuner *tuner);

/* Returns false, with a line on @errors for each reason, if nothing has been changed. */
bool tuner_change(struct tuner *tuner, const struct link_change *change, FILE *errors);

/* The changes that are still to come, for "trainemu show". */
struct json_object *tuner_describe(const struct tuner *tuner);

#endif
