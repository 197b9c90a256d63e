// SPDX-License-Identifier: MIT
#include "cli/predict/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As in 1,234,567: each @mark has three digits after it, and the first has one to three before. */
static bool groups_digits(const char *text, char mark)
{
	size_t length = strspn(text, "0123456789");

	if (!length || length > 3 || *text == '0' || text[length] != mark)
		return false;
	for (text += length; *text == mark; text += 4)
		if (strspn(text + 1, "0123456789") != 3)
			return false;
	/* 1.024E+03 has a fraction. */
	return !strpbrk(text, "eE");
}

/* Whether @mark groups thousands in @cell. If it is the only mark there, that is @usual. */
static bool groups_thousands(const char *cell, char mark, char other, bool usual, bool count)
{
	const char zeros[] = { mark, '0', '0', '0', '\0' };

	/* A count has no fraction. */
	return groups_digits(cell, mark) &&
	       (usual || strchr(cell, other) || strchr(cell, mark) != strrchr(cell, mark) ||
		(count && !strstr(cell, zeros)));
}

/*
 * A spreadsheet that parts cells by commas has decimal points, and one with semicolons mostly has
 * decimal commas. Where the separator does not settle it, a count like 32,000 is refused.
 */
bool parse_number(const char *cell, unsigned char separator, bool count, double *value)
{
	bool commas = groups_thousands(cell, ',', '.', separator == ',', count);
	bool points = groups_thousands(cell, '.', ',', separator == ';' && count, count);
	char plain[NUMBER_MAX], *end = plain;

	if (count && separator != ',' && !commas && !points &&
	    (groups_digits(cell, ',') || groups_digits(cell, '.')))
		return false;
	if (strlen(cell) >= sizeof(plain) || cell[strspn(cell, "0123456789 .,+-eE")])
		return false;
	for (; *cell; cell++)
		if (*cell != ' ' && *cell != (commas ? ',' : points ? '.' : ' '))
			*end++ = *cell == ',' ? '.' : *cell;
	*end = '\0';
	*value = strtod(plain, &end);
	return end != plain && !*end && isfinite(*value) && (!count || *value == rint(*value));
}
