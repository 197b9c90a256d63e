/* SPDX-License-Identifier: MIT */
/* The beginnings of Gloo's private structures. Each use first checks what can be checked. */
#ifndef SHIM_GLOO_LAYOUT_H
#define SHIM_GLOO_LAYOUT_H

#include <stdint.h>
#include <sys/socket.h>

#include "shim/interpose.h"

#define GLOO_MAX_SEGMENT (1 << 20)

/* gloo::transport::tcp::Context */
struct gloo_transport {
	void *vtable;
	int rank, size;
};

struct gloo_context {
	int rank, size, base;
	SHARED_PTR(void) device;
	SHARED_PTR(struct gloo_transport) transport;
};

typedef SHARED_PTR(struct gloo_context) gloo_context_ptr;

/* gloo::transport::tcp::UnboundBuffer */
struct gloo_buffer {
	void *vtable;
	char *memory;
	size_t size;
	SHARED_PTR(struct gloo_transport) transport;
};

typedef VECTOR(struct gloo_buffer *) gloo_buffers;
typedef VECTOR(size_t) gloo_sizes;

/* A std::function that holds a plain function. Its invoker takes the arguments by reference. */
struct gloo_operator {
	void *function, *unused, *manager;
	void (*invoke)(const struct gloo_operator *self, void **to, const void **a, const void **b,
		       size_t *count);
};

/* gloo::transport::tcp::attr, whole. */
struct gloo_device_attributes {
	struct string hostname, interface;
	int family, socket_type, protocol;
	struct sockaddr_storage address;
	int address_length, fd;
};

struct gloo_all_reduce {
	gloo_context_ptr context;
	int64_t timeout;
	int algorithm;
	gloo_buffers in, out;
	size_t count, width;
	struct gloo_operator operation;
	uint32_t tag;
	size_t max_segment;
};

struct gloo_reduce {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	size_t count, width;
	int root;
	struct gloo_operator operation;
	uint32_t tag;
	size_t max_segment;
};

struct gloo_broadcast {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	size_t count, width;
	int root;
	uint32_t tag;
};

struct gloo_gather {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	size_t width;
	int root;
	uint32_t tag;
};

struct gloo_scatter {
	gloo_context_ptr context;
	gloo_buffers in;
	struct gloo_buffer *out;
	size_t width;
	int root;
	uint32_t tag;
};

/* All-gather and all-to-all. */
struct gloo_exchange {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	size_t width;
	uint32_t tag;
};

struct gloo_all_gather_v {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	gloo_sizes counts;
	size_t width;
	uint32_t tag;
};

struct gloo_all_to_all_v {
	gloo_context_ptr context;
	struct gloo_buffer *in, *out;
	gloo_sizes in_offsets, in_lengths, out_offsets, out_lengths;
	size_t width;
	uint32_t tag;
};

struct gloo_barrier {
	gloo_context_ptr context;
	struct gloo_buffer *buffer;
	uint32_t tag;
};

#endif
