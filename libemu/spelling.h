/* SPDX-License-Identifier: MIT */
/* What a mistyped word probably meant. */
#ifndef LIBEMU_SPELLING_H
#define LIBEMU_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

/* The choice most like @word, ignoring case; the first of equals. NULL if none is close. */
const char *emu_nearest(const char *word, const char *const *choices, size_t n);

/* Writes `did you mean "b"?`, or `expected a, b or c` if no choice is close. Returns @text. */
const char *emu_suggest(const char *word, const char *const *choices, size_t n, char *text,
			size_t size);

/* Whether they differ only in letter case, and in spaces, - and _. */
bool emu_same_name(const char *a, const char *b);

#endif
