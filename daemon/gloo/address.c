// SPDX-License-Identifier: MIT
#include "daemon/gloo/address.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shim/announce.h"

#define ID_BYTES sizeof(int64_t)
#define ADDRESS_BYTES (sizeof(struct sockaddr_storage) + ID_BYTES)
#define DIAL_TIMEOUT_S 5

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

bool gloo_address_is_loopback(const struct gloo_address *address)
{
	struct sockaddr_in ipv4;

	memcpy(&ipv4, &address->listener, sizeof(ipv4));
	return ipv4.sin_family == AF_INET && ntohl(ipv4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

void gloo_address_forge(const struct gloo_address *real, uint32_t peer, struct buffer *record)
{
	/* The side with the greater address dials, so with this one no peer ever has to listen. */
	struct sockaddr_in highest = {
		.sin_family = AF_INET,
		.sin_port = htons(1),
		.sin_addr.s_addr = htonl(THIN_PEER_ADDRESS),
	};
	char host[32];

	snprintf(host, sizeof(host), "trainemu-peer-%u", peer);
	buffer_put_string(record, bytes_of_text(host));
	buffer_put_number(record, ADDRESS_BYTES, sizeof(uint64_t));
	buffer_append(record, &highest, sizeof(highest));
	buffer_append(record, NULL, sizeof(struct sockaddr_storage) - sizeof(highest));
	buffer_put_number(record, UINT64_MAX, ID_BYTES);
	buffer_append(record, NULL, real->pair_ids.length);
}

int gloo_address_dial(const struct gloo_address *real, uint32_t peer)
{
	const struct timeval timeout = { .tv_sec = DIAL_TIMEOUT_S };
	const struct sockaddr_in own = { AF_INET, 0, { htonl(THIN_PEER_ADDRESS) }, {} };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), err;
	int64_t id = peer;

	if (fd < 0)
		return -errno;
	if (peer < real->pair_ids.length / ID_BYTES)
		memcpy(&id, real->pair_ids.data + peer * ID_BYTES, ID_BYTES);

	/* A port that is chosen only by connect() can serve once in every group. */
	setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){ 1 }, sizeof(int));
	/* On loopback this completes at once, whether or not the rank has called accept(). */
	if (!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) &&
	    !bind(fd, (const struct sockaddr *)&own, sizeof(own)) &&
	    !connect(fd, (const struct sockaddr *)&real->listener, sizeof(struct sockaddr_in)) &&
	    send(fd, &id, ID_BYTES, 0) >= 0)
		return fd;
	err = errno == EINPROGRESS ? -ETIMEDOUT : -errno;
	close(fd);
	return err;
}
