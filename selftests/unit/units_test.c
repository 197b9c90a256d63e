// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/units.h"

typedef int parser(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
typedef const char *formatter(int64_t value, char text[EMU_UNIT_MAX]);

/* -1 if it is refused. */
static int64_t value_of(parser *parse, const char *text)
{
	char why[EMU_WHY_MAX];
	int64_t value;

	return parse(text, &value, why) ? -1 : value;
}

static bool refuses(parser *parse, const char *text, const char *cause)
{
	char why[EMU_WHY_MAX] = "";
	int64_t value = 7;

	if (parse(text, &value, why) == -1 && value == 7 && strstr(why, cause))
		return true;
	fprintf(stderr, "# \"%s\" gave: %s\n", text, why);
	return false;
}

static bool reads_back(parser *parse, formatter *format, int64_t value)
{
	char text[EMU_UNIT_MAX];

	return value_of(parse, format(value, text)) == value;
}

TEST(rates_mean_what_they_do_in_tc)
{
	EXPECT_EQ(1000, value_of(emu_parse_rate, "1kbit"));
	EXPECT_EQ(100000000, value_of(emu_parse_rate, "100Mbit"));
	EXPECT_EQ(2500000000, value_of(emu_parse_rate, "2.5 GBIT"));
	EXPECT_EQ(1600000000000, value_of(emu_parse_rate, "1.6tbit"));
	EXPECT_EQ(1024, value_of(emu_parse_rate, "1kibit"));
	EXPECT_EQ(1048576, value_of(emu_parse_rate, "1mibit"));
	EXPECT_EQ(1073741824, value_of(emu_parse_rate, "1gibit"));
	EXPECT_EQ(1099511627776, value_of(emu_parse_rate, "1tibit"));
	EXPECT_EQ(1000000000, value_of(emu_parse_rate, "1e9bit"));
}

TEST(times)
{
	EXPECT_EQ(7, value_of(emu_parse_time, "7nsecs"));
	EXPECT_EQ(11650, value_of(emu_parse_time, "11.65us"));
	EXPECT_EQ(25000, value_of(emu_parse_time, "25\u00b5s"));
	EXPECT_EQ(500000, value_of(emu_parse_time, ".5MSEC"));
	EXPECT_EQ(25000, value_of(emu_parse_time, "2.5E-5s"));
	EXPECT_EQ(90000000000, value_of(emu_parse_time, "1.5min"));
	EXPECT_EQ(7200000000000, value_of(emu_parse_time, "2h"));
}

TEST(sizes_are_powers_of_1024)
{
	EXPECT_EQ(1500, value_of(emu_parse_size, "1500B"));
	EXPECT_EQ(32768, value_of(emu_parse_size, "32kb"));
	EXPECT_EQ(134217728, value_of(emu_parse_size, "128M"));
	EXPECT_EQ(134217728, value_of(emu_parse_size, "128mib"));
	EXPECT_EQ(8589934592, value_of(emu_parse_size, "8G"));
	EXPECT_EQ(128, value_of(emu_parse_size, "1kbit"));
	EXPECT_EQ(131072, value_of(emu_parse_size, "1mbit"));
}

TEST(counts_are_plain_decimal)
{
	EXPECT_EQ(10, value_of(emu_parse_count, "010"));
	EXPECT_EQ(4294967297, value_of(emu_parse_count, "+4294967297"));
	EXPECT_TRUE(refuses(emu_parse_count, "2.000", "whole number"));
	EXPECT_TRUE(refuses(emu_parse_count, "0x10", "whole number"));
	EXPECT_TRUE(refuses(emu_parse_count, "1k", "whole number"));
	EXPECT_TRUE(refuses(emu_parse_count, "-1", "negative"));
	EXPECT_TRUE(refuses(emu_parse_count, "", "not a value"));
}

TEST(only_zero_needs_no_unit)
{
	EXPECT_EQ(0, value_of(emu_parse_time, "0"));
	EXPECT_EQ(0, value_of(emu_parse_size, "0.0"));
	EXPECT_TRUE(refuses(emu_parse_time, "7", "needs a unit, as in \"7us\""));
	EXPECT_TRUE(refuses(emu_parse_rate, "1000", "needs a unit"));
	EXPECT_TRUE(refuses(emu_parse_size, "4096", "needs a unit"));
	EXPECT_TRUE(refuses(emu_parse_time, "0gbit", "unknown unit"));
}

TEST(fractions_round_but_never_vanish)
{
	EXPECT_EQ(1, value_of(emu_parse_time, "1.49ns"));
	EXPECT_EQ(2, value_of(emu_parse_time, "1.5ns"));
	EXPECT_EQ(102, value_of(emu_parse_size, "0.1KiB"));
	EXPECT_TRUE(refuses(emu_parse_time, "0.4ns", "less than 1ns"));
}

TEST(overflow)
{
	EXPECT_EQ(INT64_MAX, value_of(emu_parse_time, "9223372036.854775807s"));
	EXPECT_TRUE(refuses(emu_parse_time, "9223372036.854775808s", "too large"));
	EXPECT_TRUE(refuses(emu_parse_time, "999999999999999999999999e30h", "too large"));
	EXPECT_TRUE(refuses(emu_parse_count, "18446744073709551617", "too large"));
	EXPECT_TRUE(refuses(emu_parse_size, "1000000000000000000000000b", "too many digits"));
	EXPECT_TRUE(refuses(emu_parse_size, "1e99999999999999999999b", "exponent"));
}

TEST(bps_is_refused_with_both_readings)
{
	EXPECT_TRUE(refuses(emu_parse_rate, "400Gbps", "400gbit for bits, or 3200gbit for bytes"));
	EXPECT_TRUE(
		refuses(emu_parse_rate, "12.5GB/s", "12500mbit for bits, or 100gbit for bytes"));
	EXPECT_TRUE(refuses(emu_parse_rate, "1kibps", "1024bit for bits, or 8192bit for bytes"));
	EXPECT_TRUE(refuses(emu_parse_rate, "2000000tbps", "too large"));
}

TEST(malformed_values_name_the_cause)
{
	EXPECT_TRUE(refuses(emu_parse_rate, "10g", "did you mean \"10gbit\"?"));
	EXPECT_TRUE(refuses(emu_parse_rate, "10Mbit/s", "did you mean \"10mbit\"?"));
	EXPECT_TRUE(refuses(emu_parse_time, "5minutes", "did you mean \"5min\"?"));
	EXPECT_TRUE(refuses(emu_parse_time, "1,5ms", "comma"));
	EXPECT_TRUE(refuses(emu_parse_time, "1.2.3ms", "not a value like 25us"));
	EXPECT_TRUE(refuses(emu_parse_rate, "inf", "not a value like 10gbit"));
	EXPECT_TRUE(refuses(emu_parse_time, "-1ms", "negative"));
}

TEST(canonical_spellings)
{
	char text[EMU_UNIT_MAX];

	EXPECT_STREQ("10gbit", emu_format_rate(10000000000, text));
	EXPECT_STREQ("2500mbit", emu_format_rate(2500000000, text));
	EXPECT_STREQ("25us", emu_format_time(25000, text));
	EXPECT_STREQ("3600s", emu_format_time(3600000000000, text));
	EXPECT_STREQ("0", emu_format_time(0, text));
	EXPECT_STREQ("128MiB", emu_format_size(134217728, text));
	EXPECT_STREQ("1500b", emu_format_size(1500, text));
	EXPECT_STREQ("1500", emu_format_count(1500, text));
}

TEST(canonical_spellings_read_back)
{
	static const int64_t steps[] = { 2, 3, 10 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		for (int64_t value = 1; value <= INT64_MAX / steps[i];) {
			value *= steps[i];
			EXPECT_TRUE(reads_back(emu_parse_rate, emu_format_rate, value));
			EXPECT_TRUE(reads_back(emu_parse_time, emu_format_time, value));
			EXPECT_TRUE(reads_back(emu_parse_size, emu_format_size, value));
		}
	}
}

TEST_HARNESS_MAIN
