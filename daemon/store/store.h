/* SPDX-License-Identifier: MIT */
/* PyTorch's TCPStore, on loopback, with the peers' keys already in it. */
#ifndef DAEMON_STORE_STORE_H
#define DAEMON_STORE_STORE_H

#include "daemon/daemon.h"

/* NULL with errno set on failure. */
struct store *store_create(struct daemon *daemon, uint32_t *port);
void store_destroy(struct store *store);

/* Names each key that has been awaited for too long. Returns whether any is awaited. */
bool store_check(struct store *store, int64_t now, int64_t patience);

/* The key of the latest request, if there has been one since the last call; otherwise NULL. */
const char *store_recent_key(struct store *store);

#endif
