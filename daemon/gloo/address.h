/* SPDX-License-Identifier: MIT */
/*
 * The record that a Gloo rank publishes: its host name; its address, as a sockaddr_storage and a
 * sequence number; and, unless it connects lazily, the number by which it knows each other rank.
 */
#ifndef DAEMON_GLOO_ADDRESS_H
#define DAEMON_GLOO_ADDRESS_H

#include <netinet/in.h>

#include "daemon/bytes.h"

struct gloo_address {
	struct sockaddr_storage listener;
	struct bytes pair_ids;
};

/* False if @record is something else. The result points into it. */
bool gloo_address_parse(struct bytes record, struct gloo_address *address);

bool gloo_address_is_loopback(const struct gloo_address *address);

/* Appends a peer's record, such that the rank at @real waits for the peer to dial. */
void gloo_address_forge(const struct gloo_address *real, uint32_t peer, struct buffer *record);

/* Returns a connected socket that has introduced itself as @peer, or a negative errno. */
int gloo_address_dial(const struct gloo_address *real, uint32_t peer);

#endif
