// SPDX-License-Identifier: MIT
#include "cli/report/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "libemu/text.h"

/* Four digits, which show a difference of 1% at any size. */
static struct figure scaled(double value, double factor, const char *const *unit)
{
	struct figure figure;
	int decimals;

	for (; value >= factor && unit[1]; unit++)
		value /= factor;
	decimals = (value < 1000) + (value < 100) + (value < 10);
	if (value == (double)(int)(value < 1e6 ? value : 0))
		decimals = 0;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s", decimals, value, *unit);
	return figure;
}

struct figure as_time(double ns)
{
	return scaled(ns, 1000, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

struct figure as_size(double bytes)
{
	return scaled(bytes, 1024, (const char *const[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

struct figure as_rate(double bits_per_s)
{
	static const char *const units[] = {
		"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s", NULL
	};

	return scaled(bits_per_s, 1000, units);
}

struct figure as_percent(double share)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), "%.*f%%", share > 0 && share < 0.0995,
		 100 * share);
	return figure;
}

/* The last two ranges reorder the text around them. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void put_text(FILE *out, const char *text, enum medium medium)
{
	for (size_t width; *text; text += width) {
		uint32_t code = emu_text_decode(text, &width);

		if (code == EMU_TEXT_BROKEN)
			fputs("\ufffd", out);
		else if (medium != FOR_JSON && code == '\n')
			fputs("\\n", out);
		else if (medium != FOR_JSON && is_control(code))
			fprintf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
		else if (medium == FOR_HTML && strchr("&<>\"'", *text))
			fprintf(out, "&#%u;", code);
		else
			fwrite(text, 1, width, out);
	}
}

char *safe_text(const char *text, enum medium medium)
{
	char *safe;
	size_t size;
	FILE *out = must(open_memstream(&safe, &size));

	put_text(out, text, medium);
	return close_text(out, &safe);
}

char *close_text(FILE *stream, char **text)
{
	return must(fclose(stream) ? NULL : *text);
}
