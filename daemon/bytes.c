// SPDX-License-Identifier: MIT
#include "daemon/bytes.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

#define MAX_DIGITS 9

struct bytes bytes_of_text(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

int bytes_compare(struct bytes a, struct bytes b)
{
	if (a.length != b.length)
		return a.length < b.length ? -1 : 1;
	return memcmp(a.data, b.data, a.length);
}

bool bytes_contain(struct bytes bytes, const char *text)
{
	return memmem(bytes.data, bytes.length, text, strlen(text)) != NULL;
}

bool bytes_end_with(struct bytes bytes, const char *text)
{
	size_t length = strlen(text);

	return bytes.length >= length && !memcmp(bytes.data + bytes.length - length, text, length);
}

int64_t bytes_cut_number(struct bytes *bytes)
{
	size_t start = bytes->length;
	int64_t number = 0;

	while (start && bytes->data[start - 1] >= '0' && bytes->data[start - 1] <= '9')
		start--;
	if (start == bytes->length || bytes->length - start > MAX_DIGITS)
		return -1;
	for (size_t i = start; i < bytes->length; i++)
		number = number * 10 + bytes->data[i] - '0';
	bytes->length = start;
	return number;
}

struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data ? buffer->data : "", buffer->length };
}

void buffer_append(struct buffer *buffer, const void *data, size_t length)
{
	if (buffer->failed || !length)
		return;
	if (length > buffer->room - buffer->length) {
		size_t room = buffer->room + buffer->length + length;
		char *larger = realloc(buffer->data, room);

		buffer->failed = !larger;
		if (!larger)
			return;
		buffer->data = larger;
		buffer->room = room;
	}
	if (data)
		memcpy(buffer->data + buffer->length, data, length);
	else
		memset(buffer->data + buffer->length, 0, length);
	buffer->length += length;
}

void buffer_put_number(struct buffer *buffer, uint64_t value, size_t width)
{
	uint64_t little = htole64(value);

	buffer_append(buffer, &little, width);
}

void buffer_put_string(struct buffer *buffer, struct bytes string)
{
	buffer_put_number(buffer, string.length, sizeof(uint64_t));
	buffer_append(buffer, string.data, string.length);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_append(buffer, text, length);
	free(text);
}

void buffer_drop(struct buffer *buffer, size_t length)
{
	if (!length)
		return;
	buffer->length -= length;
	memmove(buffer->data, buffer->data + length, buffer->length);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}

struct bytes read_bytes(struct reader *reader, uint64_t length)
{
	struct bytes taken = { reader->rest.data, length };

	if (reader->exhausted || length > reader->rest.length) {
		reader->exhausted = true;
		return bytes_of_text("");
	}
	reader->rest.data += length;
	reader->rest.length -= length;
	return taken;
}

uint64_t read_number(struct reader *reader, size_t width)
{
	struct bytes bytes = read_bytes(reader, width);
	uint64_t little = 0;

	memcpy(&little, bytes.data, bytes.length);
	return le64toh(little);
}

struct bytes read_string(struct reader *reader)
{
	return read_bytes(reader, read_number(reader, sizeof(uint64_t)));
}
