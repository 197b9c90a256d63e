// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/spelling.h"

static const char *const words[] = { "rate", "latency", "mtu", "ethernet-10g", "ethernet-100g" };

static const char *nearest(const char *word)
{
	return emu_nearest(word, words, ARRAY_SIZE(words)) ?: "(none)";
}

TEST(slips_of_the_fingers)
{
	EXPECT_STREQ("latency", nearest("LATNCY"));
	EXPECT_STREQ("mtu", nearest("mut"));
	EXPECT_STREQ("rate", nearest("ratte"));
	EXPECT_STREQ("ethernet-100g", nearest("ethernet_100g"));
}

TEST(parts_and_extensions)
{
	EXPECT_STREQ("ethernet-100g", nearest("100g"));
	EXPECT_STREQ("latency", nearest("latency_microseconds"));
}

TEST(the_first_of_equals_wins)
{
	EXPECT_STREQ("ethernet-10g", nearest("ethernet-10xg"));
}

TEST(nothing_is_close)
{
	char long_word[300] = "";

	memset(long_word, 'x', sizeof(long_word) - 1);
	EXPECT_STREQ("(none)", nearest(long_word));
	EXPECT_STREQ("(none)", nearest("jitter"));
	EXPECT_STREQ("(none)", nearest(""));
}

TEST(suggestions)
{
	char text[64];

	EXPECT_STREQ("did you mean \"mtu\"?", emu_suggest("mut", words, 3, text, sizeof(text)));
	EXPECT_STREQ("expected rate, latency or mtu",
		     emu_suggest("loss", words, 3, text, sizeof(text)));
	EXPECT_STREQ("expected rate, ", emu_suggest("loss", words, 4, text, 16));
}

TEST_HARNESS_MAIN
