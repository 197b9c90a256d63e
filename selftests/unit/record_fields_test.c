// SPDX-License-Identifier: MIT
/* The scanner must agree with json-c on every line that it takes. */
#include "kselftest_harness.h"

#include <json-c/json.h>
#include <math.h>

#include "libemu/analysis/record_fields.h"
#include "libemu/array.h"

#define MUTANTS 100000
#define LINE_BYTES 1024

static const char *const simple[] = {
	"{\"type\":\"op\",\"op\":\"all_reduce\",\"ranks\":8,\"bytes\":361200,\"channels\":2,"
	"\"start\":100000000000000001,\"lag\":-40,\"host_delay\":0,\"invented\":\"kept\"}\n",
	"{\"type\": \"wait\", \"start\": 654020304666, \"end\": 654045651130}\r\n",
	"{\"type\":\"note\",\"text\":\"caf\u00e9 {a}, b: c\",\"untrusted\":true,\"text\":\"\"}",
	"{\"type\":\"usage\",\"peak_bytes\":1,\"daemon_peak_bytes\":2,\"assumed\":false}\n",
};

static const char *const splinters[] = {
	"\"",
	"\\",
	"\\\"",
	"\\u0041",
	",",
	":",
	"{",
	"}",
	"[",
	"]",
	" ",
	"\t",
	"\r",
	"\n",
	"-",
	"+",
	"0",
	"9",
	".5",
	"e3",
	"null",
	"true",
	"NaN",
	"/**/",
	"'",
	"\x7f",
	"\xff",
	"\ufeff",
	"_",
	"x",
	"99999999999999999",
	",\"end\":7",
	",\"type\":null",
	",\"config\":{}",
	"{\"type\":\"op\"",
};

FIXTURE(line)
{
	struct emu_fields scanned, parsed;
	struct json_tokener *tokener;
};

FIXTURE_SETUP(line)
{
	emu_fields_init(&self->scanned);
	emu_fields_init(&self->parsed);
	self->tokener = json_tokener_new();
	ASSERT_NE(NULL, self->tokener);
}

FIXTURE_TEARDOWN(line)
{
	json_tokener_free(self->tokener);
}

static bool same_value(const struct emu_json_value *a, const struct emu_json_value *b)
{
	if (!a || !b)
		return a == b;
	return (a->real == b->real || (isnan(a->real) && isnan(b->real))) &&
	       a->integer == b->integer && a->truth == b->truth &&
	       (a->text && b->text ? !strcmp(a->text, b->text) : a->text == b->text);
}

/* Of a line that has just been scanned. Json-c's own look-up checks the table of keys. */
static bool json_c_agrees(FIXTURE_DATA(line) * self, const char *text, size_t length)
{
	struct json_object *json;
	bool same;

	json_tokener_reset(self->tokener);
	json = json_tokener_parse_ex(self->tokener, text, length);
	same = json && json_tokener_get_parse_end(self->tokener) == length;
	emu_fields_from_json(&self->parsed, json);
	for (enum emu_key key = 0; same && key < EMU_KEYS; key++)
		same = same_value(emu_field(&self->scanned, key), emu_field(&self->parsed, key)) &&
		       !emu_field(&self->scanned, key) ==
			       !json_object_object_get(json, emu_key_name(key));
	json_object_put(json);
	return same;
}

static size_t mutate(char text[LINE_BYTES], size_t length, unsigned int *seed)
{
	const char *splinter = splinters[rand_r(seed) % EMU_LENGTH(splinters)];
	size_t at = rand_r(seed) % (length + 1), removed = rand_r(seed) % 4, added = 0;

	if (rand_r(seed) % 16 == 0 || removed > length - at)
		removed = length - at;
	if (rand_r(seed) % 4)
		added = strlen(splinter);
	memmove(text + at + added, text + at + removed, length - at - removed + 1);
	memcpy(text + at, splinter, added);
	if (added && rand_r(seed) % 4 == 0)
		text[at] = (char)rand_r(seed); /* which may be a NUL */
	return length + added - removed;
}

TEST_F(line, what_the_daemon_and_python_write_is_scanned)
{
	for (size_t i = 0; i < EMU_LENGTH(simple); i++) {
		EXPECT_TRUE(emu_fields_scan(&self->scanned, simple[i], strlen(simple[i])));
		EXPECT_TRUE(json_c_agrees(self, simple[i], strlen(simple[i])));
	}
}

TEST_F(line, every_key_is_told_from_the_others)
{
	char text[LINE_BYTES];

	for (enum emu_key key = 0; key < EMU_KEYS; key++) {
		const char *name = emu_key_name(key);
		int length = sprintf(text, "{\"%s\":1,\"x%s\":2,\"x%s\":3}", name, name, name + 1);

		ASSERT_TRUE(emu_fields_scan(&self->scanned, text, length));
		ASSERT_TRUE(json_c_agrees(self, text, length));
		EXPECT_EQ(1, self->scanned.field[key].integer);
	}
}

TEST_F(line, a_text_is_whole_or_left_to_json_c)
{
	char text[LINE_BYTES];
	int scanned = 0;

	for (int width = 0; width < 300; width++) {
		int length = sprintf(text, "{\"text\":\"%*s\",\"op\":\"\"}", width, "");

		if (!emu_fields_scan(&self->scanned, text, length))
			continue;
		scanned++;
		ASSERT_TRUE(json_c_agrees(self, text, length));
	}
	EXPECT_EQ(sizeof(self->scanned.texts) - 1, scanned);
}

TEST_F(line, mutants)
{
	unsigned int seed = 1;
	int scanned = 0;

	for (int i = 0; i < MUTANTS; i++) {
		char text[LINE_BYTES], *exact;
		size_t length = sprintf(text, "%s", simple[i % EMU_LENGTH(simple)]);
		bool taken;

		for (int left = 1 + rand_r(&seed) % 2; left; left--)
			length = mutate(text, length, &seed);
		/* On the heap, ASan sees a read beyond the NUL. */
		exact = malloc(length + 1);
		if (!exact)
			abort();
		taken = emu_fields_scan(&self->scanned, memcpy(exact, text, length + 1), length);
		free(exact);
		scanned += taken;
		ASSERT_TRUE(!taken || json_c_agrees(self, text, length))
		TH_LOG("%s", text);
	}
	EXPECT_GT(scanned, MUTANTS / 20);
	EXPECT_LT(scanned, MUTANTS / 2);
}

TEST_HARNESS_MAIN
