// SPDX-License-Identifier: MIT
#include "daemon/gloo/address.h"

#include <stdio.h>
#include <sys/socket.h>

#define ID_BYTES sizeof(int64_t)
#define ADDRESS_BYTES (sizeof(struct sockaddr_storage) + ID_BYTES)

bool gloo_address_parse(struct bytes record, struct gloo_address *address)
{
	struct reader reader = { .rest = record };
	struct bytes listener;

	read_string(&reader);
	listener = read_string(&reader);
	if (listener.length != ADDRESS_BYTES || reader.rest.length % ID_BYTES)
		return false;
	memcpy(&address->listener, listener.data, sizeof(address->listener));
	address->pair_ids = reader.rest;
	return address->listener.ss_family == AF_INET || address->listener.ss_family == AF_INET6;
}

bool gloo_address_is(const struct gloo_address *address, uint32_t host)
{
	struct sockaddr_in ipv4;

	memcpy(&ipv4, &address->listener, sizeof(ipv4));
	return ipv4.sin_family == AF_INET && ntohl(ipv4.sin_addr.s_addr) == host;
}

void gloo_address_forge(const struct gloo_address *real, uint32_t peer, uint32_t address,
			struct buffer *record)
{
	struct sockaddr_in listener = {
		.sin_family = AF_INET,
		.sin_port = htons(1),
		.sin_addr.s_addr = htonl(address),
	};
	char host[32];

	snprintf(host, sizeof(host), "trainemu-peer-%u", peer);
	buffer_put_string(record, bytes_of_text(host));
	buffer_put_number(record, ADDRESS_BYTES, sizeof(uint64_t));
	buffer_append(record, &listener, sizeof(listener));
	buffer_append(record, NULL, sizeof(struct sockaddr_storage) - sizeof(listener));
	buffer_put_number(record, UINT64_MAX, ID_BYTES);
	buffer_append(record, NULL, real->pair_ids.length);
}

int64_t gloo_address_pair_id(const struct gloo_address *real, uint32_t peer)
{
	int64_t id = peer;

	if (peer < real->pair_ids.length / ID_BYTES)
		memcpy(&id, real->pair_ids.data + peer * ID_BYTES, ID_BYTES);
	return id;
}
