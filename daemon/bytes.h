/* SPDX-License-Identifier: MIT */
/* Byte strings, and the little-endian, length-prefixed fields of TCPStore and Gloo. */
#ifndef DAEMON_BYTES_H
#define DAEMON_BYTES_H

#include "libemu/core/platform.h"

/* Borrowed, and not terminated. */
struct bytes {
	const char *data;
	size_t length;
};

/* Owned. Starts zeroed. After a failure to grow, appending does nothing. */
struct buffer {
	char *data;
	size_t length, room;
	bool failed;
};

/* Takes fields off the front. Past the end, it sets @exhausted and gives zeros or nothing. */
struct reader {
	struct bytes rest;
	bool exhausted;
};

/* For "%.*s". */
#define BYTES_ARGS(bytes) (int)emu_min((int64_t)(bytes).length, 200), (bytes).data

struct bytes bytes_of_text(const char *text);
int bytes_compare(struct bytes a, struct bytes b);
bool bytes_contain(struct bytes bytes, const char *text);
bool bytes_end_with(struct bytes bytes, const char *text);
/* Cuts a decimal number off the end, and returns it; or -1 if there is none. */
int64_t bytes_cut_number(struct bytes *bytes);

struct bytes buffer_bytes(const struct buffer *buffer);
/* Appends zeros if @data is NULL. */
void buffer_append(struct buffer *buffer, const void *data, size_t length);
void buffer_put_number(struct buffer *buffer, uint64_t value, size_t width);
void buffer_put_string(struct buffer *buffer, struct bytes string);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
							 ...);
void buffer_drop(struct buffer *buffer, size_t length);
void buffer_free(struct buffer *buffer);

struct bytes read_bytes(struct reader *reader, uint64_t length);
uint64_t read_number(struct reader *reader, size_t width);
struct bytes read_string(struct reader *reader);

#endif
