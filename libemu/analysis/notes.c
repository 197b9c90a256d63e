// SPDX-License-Identifier: MIT
#include "libemu/analysis/notes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* True if it has taken over @text. */
static bool keep(struct emu_notes *notes, char *text, bool untrusted)
{
	size_t room = EMU_MAX_NOTES + (untrusted && !notes->untrusted);

	notes->untrusted |= untrusted;
	for (size_t i = 0; i < notes->count; i++) {
		if (!strcmp(notes->note[i].text, text)) {
			notes->note[i].untrusted |= untrusted;
			return false;
		}
	}
	if (notes->count >= room) {
		notes->omitted++;
		return false;
	}
	notes->note[notes->count++] = (struct emu_note){ text, untrusted };
	return true;
}

int emu_notes_add(struct emu_notes *notes, bool untrusted, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return -ENOMEM;
	if (!keep(notes, text, untrusted))
		free(text);
	return 0;
}

void emu_notes_free(struct emu_notes *notes)
{
	while (notes->count)
		free(notes->note[--notes->count].text);
}
