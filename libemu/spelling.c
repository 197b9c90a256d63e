// SPDX-License-Identifier: MIT
#include "libemu/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 48 /* later letters are not compared */

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which swapping two neighbours is one slip of the fingers. */
static size_t distance(const char *a, size_t m, const char *b, size_t n)
{
	uint8_t d[WORD_MAX + 1][WORD_MAX + 1];

	for (size_t i = 0; i <= m; i++)
		d[i][0] = i;
	for (size_t j = 0; j <= n; j++)
		d[0][j] = j;
	for (size_t i = 1; i <= m; i++) {
		for (size_t j = 1; j <= n; j++) {
			int best = d[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);

			best = MIN(best, MIN(d[i - 1][j], d[i][j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, d[i - 2][j - 2] + 1);
			d[i][j] = best;
		}
	}
	return d[m][n];
}

/* SIZE_MAX unless @word is a slip away from @choice, a part of it, or it with more behind. */
static size_t score(const char *word, const char *choice)
{
	size_t m = strnlen(word, WORD_MAX), n = strnlen(choice, WORD_MAX);
	size_t d = distance(word, m, choice, n);

	if (d >= MAX(m, n))
		return SIZE_MAX;
	if (d <= MAX(MAX(m, n) / 3, 1) || !strncasecmp(word, choice, MIN(m, n)) ||
	    (m > 2 && strcasestr(choice, word)))
		return d;
	return SIZE_MAX;
}

const char *emu_nearest(const char *word, const char *const *choices, size_t n)
{
	const char *nearest = NULL;
	size_t best = SIZE_MAX;

	for (size_t i = 0; i < n; i++) {
		size_t d = score(word, choices[i]);

		if (d < best) {
			best = d;
			nearest = choices[i];
		}
	}
	return nearest;
}

const char *emu_suggest(const char *word, const char *const *choices, size_t n, char *text,
			size_t size)
{
	const char *nearest = emu_nearest(word, choices, n);
	size_t used;

	if (nearest) {
		snprintf(text, size, "did you mean \"%s\"?", nearest);
		return text;
	}
	used = snprintf(text, size, "expected %s", n ? choices[0] : "nothing");
	for (size_t i = 1; i < n && used < size; i++)
		used += snprintf(text + used, size - used, "%s%s", i + 1 < n ? ", " : " or ",
				 choices[i]);
	return text;
}

static int fold(char c)
{
	return c == ' ' || c == '_' ? '-' : tolower((unsigned char)c);
}

bool emu_same_name(const char *a, const char *b)
{
	while (*a && fold(*a) == fold(*b))
		a++, b++;
	return !*a && !*b;
}
