/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A library's framing, described as data, so that an engine need not know the library. */
#ifndef LIBEMU_CORE_FRAME_H
#define LIBEMU_CORE_FRAME_H

#include "libemu/core/platform.h"

#define EMU_MAX_HEADER 64
#define EMU_MAX_LENGTH ((int64_t)1 << 40)

/* A little-endian number in the header. A width of 0 means that there is none; it reads as 0. */
struct emu_field {
	uint8_t offset, width;
};

struct emu_frame_format {
	uint32_t header_bytes;
	uint32_t payload_types; /* bit t: in a frame of type t, @length bytes follow the header */
	uint32_t kept_types;	/* likewise: the payload is kept, in case a step reflects it */
	uint32_t thin_from; /* of a peer's payload this long, one byte is written; 0 for never */
	uint32_t bare_from; /* of the real rank's payload this long, none is read; likewise */
	struct emu_field type;
	struct emu_field key; /* tells apart the operations that share a socket */
	struct emu_field length;
	struct emu_field total; /* header plus payload */
};

struct emu_header {
	uint32_t type;
	uint64_t key;
	int64_t length;
};

#define EMU_FRAME_TYPES 32

bool emu_frame_format_valid(const struct emu_frame_format *format);

int64_t emu_header_payload(const struct emu_frame_format *format, const struct emu_header *header);

/* Returns 0, or -EPROTO for bytes that cannot be a header. */
int emu_header_decode(const struct emu_frame_format *format, const uint8_t *bytes,
		      struct emu_header *header);
void emu_header_encode(const struct emu_frame_format *format, const struct emu_header *header,
		       uint8_t *bytes);

#endif
