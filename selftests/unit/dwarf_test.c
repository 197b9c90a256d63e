// SPDX-License-Identifier: MIT
/* Reads this program's own DWARF, and compares it with what the compiler says. */
#include <errno.h>
#include <stddef.h>

#include "kselftest_harness.h"

#include "daemon/nccl/dwarf.h"

#define UNIT "unit/dwarf_test.c"

struct undefined;

typedef struct {
	char tag;
	long value;
} pair;

struct sample {
	char first;
	const pair named;
	union {
		int plain;
		struct {
			short before, hidden;
		};
	};
	unsigned int low : 3, middle : 7, high : 11;
	pair pairs[5];
	pair *pointer;
	struct undefined *opaque;
};

struct sample sample = { .low = 0, .middle = 0x7f, .high = 0 };
int shade;

FIXTURE(own)
{
	struct debuginfo *info;
	struct debuginfo_type type;
};

FIXTURE_SETUP(own)
{
	ASSERT_EQ(0, debuginfo_open("/proc/self/exe", &self->info));
	ASSERT_TRUE(debuginfo_find_type(self->info, UNIT, "sample", &self->type));
}

FIXTURE_TEARDOWN(own)
{
	debuginfo_close(self->info);
}

TEST_F(own, find_type__by_tag_or_typedef)
{
	struct debuginfo_type type;

	EXPECT_EQ(sizeof(struct sample), self->type.size);
	ASSERT_TRUE(debuginfo_find_type(self->info, "dwarf_test.c", "pair", &type));
	EXPECT_EQ(sizeof(pair), type.size);
	EXPECT_FALSE(debuginfo_find_type(self->info, UNIT, "sampl", &type));
	EXPECT_FALSE(debuginfo_find_type(self->info, UNIT, "undefined", &type));
}

TEST_F(own, find_type__only_in_its_unit)
{
	struct debuginfo_type type;

	EXPECT_FALSE(debuginfo_find_type(self->info, "test.c", "sample", &type));
	EXPECT_FALSE(debuginfo_find_type(self->info, "nccl/dwarf.c", "sample", &type));
}

static inline __attribute__((always_inline)) size_t use_local_type(void *memory)
{
	if (memory) {
		struct {
			char bytes[37];
		} *volatile local_record = memory;

		return local_record ? sizeof(*local_record) : 0;
	}
	return 0;
}

TEST_F(own, find_pointee__in_an_inlined_function)
{
	struct debuginfo_type type;

	ASSERT_TRUE(debuginfo_find_pointee(self->info, UNIT, "local_record", &type));
	EXPECT_EQ(use_local_type(self), type.size);
	EXPECT_FALSE(debuginfo_find_pointee(self->info, UNIT, "shade", &type));
}

TEST_F(own, find_member__through_named_and_anonymous_records)
{
	struct debuginfo_member member;

	ASSERT_TRUE(debuginfo_find_member(self->info, self->type, "named.value", &member));
	EXPECT_EQ(offsetof(struct sample, named.value), member.offset);
	EXPECT_EQ(sizeof(long), member.type.size);
	EXPECT_EQ(0, member.bits);
	ASSERT_TRUE(debuginfo_find_member(self->info, self->type, "hidden", &member));
	EXPECT_EQ(offsetof(struct sample, hidden), member.offset);
	EXPECT_FALSE(debuginfo_find_member(self->info, self->type, "value", &member));
	EXPECT_FALSE(debuginfo_find_member(self->info, self->type, "named.", &member));
	EXPECT_FALSE(debuginfo_find_member(self->info, self->type, "pointer.tag", &member));
}

TEST_F(own, find_member__bit_field)
{
	struct debuginfo_member member;
	uint16_t word;

	ASSERT_TRUE(debuginfo_find_member(self->info, self->type, "middle", &member));
	EXPECT_EQ(7, member.bits);
	memcpy(&word, (char *)&sample + member.offset, sizeof(word));
	EXPECT_EQ(0x7f << member.shift, word);
}

TEST_HARNESS_MAIN
