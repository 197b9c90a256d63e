// SPDX-License-Identifier: MIT
#include "libemu/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/spelling.h"

#define MAX_UNITS 20
#define MAX_DIGITS 24 /* so that the digits times any unit fit in 128 bits */
#define MAX_EXPONENT 30
#define GIGA INT64_C(1000000000)
#define PERCENT (GIGA / 100)

struct unit {
	const char *name;
	int64_t factor;
	bool canonical; /* used for printing; these come in rising order, the base unit first */
};

struct quantity {
	const char *example;
	const char *usual; /* the unit to offer for a bare number */
	const char *summary;
	struct unit units[MAX_UNITS]; /* ends at the first without a name */
};

static const struct quantity rates = {
	.example = "10gbit",
	.usual = "gbit",
	.summary = "bit, kbit, mbit, gbit, tbit",
	.units = {
		{ "bit", 1, true },
		{ "kbit", 1000, true },
		{ "mbit", 1000000, true },
		{ "gbit", GIGA, true },
		{ "tbit", 1000 * GIGA, true },
		{ "kibit", 1 << 10, false },
		{ "mibit", 1 << 20, false },
		{ "gibit", 1 << 30, false },
		{ "tibit", INT64_C(1) << 40, false },
	},
};

static const struct quantity times = {
	.example = "25us",
	.usual = "us",
	.summary = "ns, us, ms, s, min, h",
	.units = {
		{ "ns", 1, true },
		{ "us", 1000, true },
		{ "ms", 1000000, true },
		{ "s", GIGA, true },
		{ "min", 60 * GIGA, false },
		{ "h", 3600 * GIGA, false },
		{ "nsec", 1, false },
		{ "nsecs", 1, false },
		{ "usec", 1000, false },
		{ "usecs", 1000, false },
		{ "\u00b5s", 1000, false }, /* the micro sign */
		{ "\u03bcs", 1000, false }, /* Greek mu, which looks the same */
		{ "msec", 1000000, false },
		{ "msecs", 1000000, false },
		{ "sec", GIGA, false },
		{ "secs", GIGA, false },
	},
};

/* In tc, all of a size's prefixes are powers of 1024, those of its bits too. */
static const struct quantity sizes = {
	.example = "128MiB",
	.usual = "b",
	.summary = "b, KiB, MiB, GiB",
	.units = {
		{ "b", 1, true },
		{ "KiB", 1 << 10, true },
		{ "MiB", 1 << 20, true },
		{ "GiB", 1 << 30, true },
		{ "k", 1 << 10, false },
		{ "kb", 1 << 10, false },
		{ "m", 1 << 20, false },
		{ "mb", 1 << 20, false },
		{ "g", 1 << 30, false },
		{ "gb", 1 << 30, false },
		{ "kbit", 1 << 7, false },
		{ "mbit", 1 << 17, false },
		{ "gbit", 1 << 27, false },
	},
};

static const struct quantity shares = {
	.example = "0.1%",
	.usual = "%",
	.summary = "%",
	.units = { { "%", PERCENT, true } },
};

/* digits * 10^exponent. Not a double, which would lose bits and follow the locale. */
struct number {
	unsigned __int128 digits;
	int exponent;
	int length; /* of its text */
	const char *unit;
};

int emu_refuse(char why[EMU_WHY_MAX], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why, EMU_WHY_MAX, format, args);
	va_end(args);
	return -1;
}

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

/* Returns the end of the digits, and adds how many there were to @count. */
static const char *scan_digits(const char *p, struct number *number, size_t *count)
{
	for (; is_digit(*p); p++) {
		if (++*count <= MAX_DIGITS)
			number->digits = number->digits * 10 + (*p - '0');
	}
	return p;
}

static const char *scan_exponent(const char *p, struct number *number)
{
	long exponent;
	char *end;

	if ((*p != 'e' && *p != 'E') || !is_digit(p[1 + (p[1] == '+' || p[1] == '-')]))
		return p;
	exponent = strtol(p + 1, &end, 10);
	if (exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT)
		return NULL;
	number->exponent += exponent;
	return end;
}

static int scan_number(const char *text, const char *example, struct number *number,
		       char why[EMU_WHY_MAX])
{
	size_t whole = 0, count;
	const char *p;

	*number = (struct number){ .unit = "" };
	if (*text == '-')
		return emu_refuse(why, "\"%.40s\" is negative", text);
	if (strchr(text, ','))
		return emu_refuse(why,
				  "\"%.40s\" has a comma; write fractions with "
				  "a point, and thousands with no separator",
				  text);
	p = scan_digits(text + (*text == '+'), number, &whole);
	count = whole;
	if (*p == '.')
		p = scan_digits(p + 1, number, &count);
	if (!count || *p == '.')
		return emu_refuse(why, "\"%.40s\" is not a value like %s", text, example);
	if (count > MAX_DIGITS)
		return emu_refuse(why, "\"%.40s\" has too many digits", text);
	number->exponent = -(int)(count - whole);
	p = scan_exponent(p, number);
	if (!p)
		return emu_refuse(why, "the exponent of \"%.40s\" is out of range", text);
	number->length = p - text;
	number->unit = p + strspn(p, " \t");
	return 0;
}

/* Rounds half up. Returns -1 if the product does not fit. */
static int64_t scale(const struct number *number, int64_t factor)
{
	unsigned __int128 value = number->digits * factor;
	int exponent = number->exponent;

	for (; exponent > 0 && value <= INT64_MAX; exponent--)
		value *= 10;
	for (; exponent < 0; exponent++)
		value = (value + (exponent == -1 ? 5 : 0)) / 10;
	return value <= INT64_MAX ? (int64_t)value : -1;
}

static const struct unit *find_unit(const struct quantity *quantity, const char *name)
{
	for (const struct unit *unit = quantity->units; unit->name; unit++) {
		if (!strcasecmp(unit->name, name))
			return unit;
	}
	return NULL;
}

/* "gbit" for "Gbps" or "GB/s"; NULL for a unit outside that family. */
static const struct unit *bits_for_bps(const char *name)
{
	size_t length = strlen(name);
	char bits[8];

	if (length < 3 || length > 5 ||
	    (strcasecmp(name + length - 3, "bps") != 0 &&
	     strcasecmp(name + length - 3, "b/s") != 0))
		return NULL;
	snprintf(bits, sizeof(bits), "%.*sbit", (int)length - 3, name);
	return find_unit(&rates, bits);
}

/* tc reads 400Gbps as bytes and a data sheet as bits, so either guess would be 8 times off. */
static int refuse_bps(const char *text, const struct number *number, const struct unit *unit,
		      char why[EMU_WHY_MAX])
{
	int64_t bits = scale(number, unit->factor), bytes = scale(number, 8 * unit->factor);
	char as_bits[EMU_UNIT_MAX], as_bytes[EMU_UNIT_MAX];

	if (bytes < 0)
		return emu_refuse(why, "\"%.40s\" is too large", text);
	return emu_refuse(why,
			  "\"%.40s\" is ambiguous; write %s for bits, or %s for bytes as in tc",
			  text, emu_format_rate(bits, as_bits), emu_format_rate(bytes, as_bytes));
}

static int refuse_unit(const struct quantity *quantity, const char *text,
		       const struct number *number, char why[EMU_WHY_MAX])
{
	const struct unit *bits = quantity == &rates ? bits_for_bps(number->unit) : NULL;
	const char *names[MAX_UNITS], *nearest;
	size_t n;

	if (bits)
		return refuse_bps(text, number, bits, why);
	if (!*number->unit)
		return emu_refuse(why, "\"%.40s\" needs a unit, as in \"%.*s%s\" (units: %s)", text,
				  number->length, text, quantity->usual, quantity->summary);
	for (n = 0; quantity->units[n].name; n++)
		names[n] = quantity->units[n].name;
	nearest = emu_nearest(number->unit, names, n);
	if (!nearest)
		return emu_refuse(why, "\"%.40s\" has an unknown unit (units: %s)", text,
				  quantity->summary);
	return emu_refuse(why,
			  "\"%.40s\" has an unknown unit; did you mean \"%.*s%s\"? (units: %s)",
			  text, number->length, text, nearest, quantity->summary);
}

static int parse(const struct quantity *quantity, const char *text, int64_t *value,
		 char why[EMU_WHY_MAX])
{
	const struct unit *unit;
	struct number number;
	int64_t scaled;

	if (scan_number(text, quantity->example, &number, why))
		return -1;
	unit = number.digits || *number.unit ? find_unit(quantity, number.unit) : quantity->units;
	if (!unit)
		return refuse_unit(quantity, text, &number, why);
	scaled = scale(&number, unit->factor);
	if (scaled < 0)
		return emu_refuse(why, "\"%.40s\" is too large", text);
	if (!scaled && number.digits)
		return emu_refuse(why, "\"%.40s\" is less than 1%s", text, quantity->units[0].name);
	*value = scaled;
	return 0;
}

int emu_parse_rate(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	return parse(&rates, text, value, why);
}

int emu_parse_time(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	return parse(&times, text, value, why);
}

int emu_parse_size(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	return parse(&sizes, text, value, why);
}

int emu_parse_share(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	return parse(&shares, text, value, why);
}

int emu_parse_factor(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	struct number number, divisor = { .digits = 1, .unit = "" };
	int64_t above, below;

	if (scan_number(text, "1.5", &number, why) ||
	    (*number.unit == ':' && scan_number(number.unit + 1, "4:1", &divisor, why)))
		return -1;
	if (*divisor.unit ||
	    (*number.unit && *number.unit != ':' && strcasecmp(number.unit, "x") != 0))
		return emu_refuse(why, "\"%.40s\" is not a factor like 1.5 or 4:1", text);
	above = scale(&number, EMU_ONCE);
	below = scale(&divisor, EMU_ONCE);
	if (above < 0 || below <= 0 || above > INT64_MAX / EMU_ONCE)
		return emu_refuse(why, "\"%.40s\" is too large", text);
	*value = above * EMU_ONCE / below;
	return 0;
}

int emu_parse_count(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	const char *digits = text + (*text == '+' || *text == '-');
	struct number number;
	int64_t scaled;

	/* No point at all: 2.000 is two thousand in much of the world. */
	if (digits[strspn(digits, "0123456789")])
		return emu_refuse(why, "\"%.40s\" is not a whole number in plain digits", text);
	if (scan_number(text, "64", &number, why))
		return -1;
	scaled = scale(&number, 1);
	if (scaled < 0)
		return emu_refuse(why, "\"%.40s\" is too large", text);
	*value = scaled;
	return 0;
}

/* In the largest unit that leaves no fraction. */
static const char *format(const struct quantity *quantity, int64_t value, char text[EMU_UNIT_MAX])
{
	const struct unit *best = quantity->units;

	for (const struct unit *unit = best; unit->canonical; unit++) {
		if (value % unit->factor == 0)
			best = unit;
	}
	snprintf(text, EMU_UNIT_MAX, "%" PRId64 "%s", value / best->factor,
		 value ? best->name : "");
	return text;
}

const char *emu_format_rate(int64_t value, char text[EMU_UNIT_MAX])
{
	return format(&rates, value, text);
}

const char *emu_format_time(int64_t value, char text[EMU_UNIT_MAX])
{
	return format(&times, value, text);
}

const char *emu_format_size(int64_t value, char text[EMU_UNIT_MAX])
{
	return format(&sizes, value, text);
}

static const char *format_decimal(int64_t value, int64_t one, const char *unit,
				  char text[EMU_UNIT_MAX])
{
	int length = snprintf(text, EMU_UNIT_MAX, "%" PRId64 ".%09" PRId64, value / one,
			      value % one * (GIGA / one));

	while (text[length - 1] == '0')
		length--;
	length -= text[length - 1] == '.';
	snprintf(text + length, EMU_UNIT_MAX - length, "%s", unit);
	return text;
}

const char *emu_format_share(int64_t value, char text[EMU_UNIT_MAX])
{
	return format_decimal(value, PERCENT, value ? "%" : "", text);
}

const char *emu_format_factor(int64_t value, char text[EMU_UNIT_MAX])
{
	return format_decimal(value, EMU_ONCE, "", text);
}

const char *emu_format_count(int64_t value, char text[EMU_UNIT_MAX])
{
	snprintf(text, EMU_UNIT_MAX, "%" PRId64, value);
	return text;
}
