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

/* Addresses are IPv4, in host order. */
bool gloo_address_is(const struct gloo_address *address, uint32_t host);

/* The side with the greater address dials, so above the real rank's no peer has to listen. */
void gloo_address_forge(const struct gloo_address *real, uint32_t peer, uint32_t address,
			struct buffer *record);

/* What a peer sends first, to say which of the real rank's pairs it is. */
int64_t gloo_address_pair_id(const struct gloo_address *real, uint32_t peer);

#endif
