// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "libemu/core/frame.h"

#define LITTLE_ENDIAN_HOST (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static bool field_fits(struct emu_field field, uint32_t header_bytes)
{
	return field.width <= sizeof(uint64_t) &&
	       (uint32_t)field.offset + field.width <= header_bytes;
}

bool emu_frame_format_valid(const struct emu_frame_format *format)
{
	uint32_t bytes = format->header_bytes;

	if (format->kept_types && (format->thin_from || format->bare_from))
		return false;
	return bytes >= 1 && bytes <= EMU_MAX_HEADER && field_fits(format->type, bytes) &&
	       field_fits(format->key, bytes) && field_fits(format->length, bytes) &&
	       field_fits(format->total, bytes);
}

static uint64_t field_get(struct emu_field field, const uint8_t *bytes)
{
	uint64_t value = 0;

	if (LITTLE_ENDIAN_HOST && field.width == sizeof(value)) {
		memcpy(&value, bytes + field.offset, sizeof(value));
		return value;
	}
	for (int i = field.width - 1; i >= 0; i--)
		value = value << 8 | bytes[field.offset + i];
	return value;
}

static void field_put(struct emu_field field, uint8_t *bytes, uint64_t value)
{
	if (LITTLE_ENDIAN_HOST && field.width == sizeof(value)) {
		memcpy(bytes + field.offset, &value, sizeof(value));
		return;
	}
	for (int i = 0; i < field.width; i++, value >>= 8)
		bytes[field.offset + i] = (uint8_t)value;
}

int64_t emu_header_payload(const struct emu_frame_format *format, const struct emu_header *header)
{
	return format->payload_types >> header->type & 1 ? header->length : 0;
}

static uint64_t total_bytes(const struct emu_frame_format *format, const struct emu_header *header)
{
	return format->header_bytes + emu_header_payload(format, header);
}

int emu_header_decode(const struct emu_frame_format *format, const uint8_t *bytes,
		      struct emu_header *header)
{
	uint64_t type = field_get(format->type, bytes), length = field_get(format->length, bytes);

	if (type >= EMU_FRAME_TYPES || length > EMU_MAX_LENGTH)
		return -EPROTO;
	header->type = (uint32_t)type;
	header->length = (int64_t)length;
	header->key = field_get(format->key, bytes);
	if (format->total.width && field_get(format->total, bytes) != total_bytes(format, header))
		return -EPROTO;
	return 0;
}

void emu_header_encode(const struct emu_frame_format *format, const struct emu_header *header,
		       uint8_t *bytes)
{
	memset(bytes, 0, format->header_bytes);
	field_put(format->type, bytes, header->type);
	field_put(format->key, bytes, header->key);
	field_put(format->length, bytes, header->length);
	field_put(format->total, bytes, total_bytes(format, header));
}
