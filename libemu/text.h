/* SPDX-License-Identifier: MIT */
/* Text files as editors save them. */
#ifndef LIBEMU_TEXT_H
#define LIBEMU_TEXT_H

#include <stdio.h>

#include "libemu/units.h"

/*
 * The whole file as UTF-8, with spaces for byte order marks and no-break spaces. Free it.
 * NULL, and the cause in @why, if it cannot be read, is huge or is not text.
 */
char *emu_text_read(const char *path, char why[EMU_WHY_MAX]);

/* Cuts off the line at *@cursor, which may end in LF, CRLF or CR. NULL after the last. */
char *emu_text_line(char **cursor);

/* In place; returns the first character that is not white space. */
char *emu_text_trim(char *text);

#define EMU_TEXT_BROKEN UINT32_MAX

/* The character at @start, and its bytes in *@width; EMU_TEXT_BROKEN for one that starts none. */
uint32_t emu_text_decode(const char *start, size_t *width);

/* For messages that quote the user: '?' stands for control characters and broken UTF-8. */
void emu_text_print(FILE *out, const char *text);

#endif
