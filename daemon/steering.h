/* SPDX-License-Identifier: MIT */
/* The socket on which "trainemu show", "link", "env" and "down" reach a running daemon. */
#ifndef DAEMON_STEERING_H
#define DAEMON_STEERING_H

#include "daemon/daemon.h"

/* Listens under the name in daemon->access. NULL with errno set on failure. */
struct steering *steering_create(struct daemon *daemon);
void steering_destroy(struct steering *steering);

#endif
