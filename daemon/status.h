/* SPDX-License-Identifier: MIT */
#ifndef DAEMON_STATUS_H
#define DAEMON_STATUS_H

#include "daemon/daemon.h"

/* What "trainemu show --json" prints. False without memory. */
bool status_write(struct daemon *daemon, FILE *out);

#endif
