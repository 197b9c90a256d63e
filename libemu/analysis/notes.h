/* SPDX-License-Identifier: MIT */
/* What the reader of a report should know. */
#ifndef LIBEMU_ANALYSIS_NOTES_H
#define LIBEMU_ANALYSIS_NOTES_H

#include <stdbool.h>
#include <stddef.h>

#define EMU_MAX_NOTES 50

struct emu_note {
	char *text;
	bool untrusted;
};

/* Starts zeroed. */
struct emu_notes {
	struct emu_note note[EMU_MAX_NOTES + 1];
	size_t count;
	size_t omitted; /* for want of room, which the first untrusted note never is */
	bool untrusted; /* any of them */
};

/* A text that is there already is not repeated. Returns 0 or -ENOMEM. */
__attribute__((format(printf, 3, 4))) int emu_notes_add(struct emu_notes *notes, bool untrusted,
							const char *format, ...);
void emu_notes_free(struct emu_notes *notes);

#endif
