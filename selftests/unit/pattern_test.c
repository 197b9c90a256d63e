// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include <ctype.h>

#include "libemu/analysis/pattern.h"

#define CAPACITY 1000000

static uint64_t signatures[CAPACITY];

FIXTURE(ops)
{
	size_t n;
	struct emu_pattern pattern;
};

FIXTURE_SETUP(ops)
{
	memset(self, 0, sizeof(*self));
}

FIXTURE_TEARDOWN(ops)
{
	free(self->pattern.bounds);
}

/* A letter is an operation: a capital one moves a tensor, and a small one a scalar. */
static void add(FIXTURE_DATA(ops) * self, const char *letters, size_t times)
{
	for (size_t i = 0, length = strlen(letters); i < times * length; i++) {
		unsigned char letter = letters[i % length];
		struct emu_op op = { .ranks = 8, .bytes = isupper(letter) ? letter << 20 : letter };

		signatures[self->n++] = emu_op_signature(&op, 0);
	}
}

static size_t find(FIXTURE_DATA(ops) * self)
{
	free(self->pattern.bounds);
	if (emu_pattern_find(signatures, self->n, &self->pattern))
		abort();
	return self->pattern.steps;
}

TEST(signatures_tell_operations_apart)
{
	const struct emu_op op = { .kind = EMU_OP_BROADCAST, .ranks = 8, .root = 1, .bytes = 64 };
	struct emu_op other[] = { op, op, op };

	other[0].kind = EMU_OP_REDUCE;
	other[1].root = 2;
	other[2].bytes = 65;
	for (size_t i = 0; i < 3; i++)
		EXPECT_NE(emu_op_signature(&op, 0), emu_op_signature(&other[i], 0));
	EXPECT_NE(emu_op_signature(&op, 0), emu_op_signature(&op, 1));
}

TEST_F(ops, nothing_repeats)
{
	EXPECT_EQ(0, find(self));
	add(self, "ABCdEf", 1);
	EXPECT_EQ(0, find(self));
}

TEST_F(ops, one_operation_a_step)
{
	add(self, "a", 7);
	EXPECT_EQ(7, find(self));
	EXPECT_EQ(1, self->pattern.length);
}

TEST_F(ops, start_up_and_a_cut_step_are_left_out)
{
	add(self, "abWWWWX", 1);
	add(self, "ABBC", 20);
	add(self, "AB", 1);
	ASSERT_EQ(20, find(self));
	EXPECT_EQ(4, self->pattern.length);
	EXPECT_EQ(7, self->pattern.bounds[0]);
	EXPECT_EQ(11, self->pattern.bounds[1]);
	EXPECT_EQ(87, self->pattern.bounds[20]);
}

TEST_F(ops, layers_are_not_steps)
{
	for (int step = 0; step < 6; step++) {
		add(self, "G", 24);
		add(self, "GR", 24);
	}
	EXPECT_EQ(6, find(self));
	EXPECT_EQ(72, self->pattern.length);
}

TEST_F(ops, equal_buckets_are_not_steps)
{
	for (int step = 0; step < 6; step++) {
		add(self, "B", 40);
		add(self, "E", 1);
	}
	EXPECT_EQ(6, find(self));
}

TEST_F(ops, logging_does_not_make_ten_steps_one)
{
	for (int round = 0; round < 5; round++) {
		add(self, "A", 10);
		add(self, "lmno", 1);
	}
	EXPECT_EQ(50, find(self));
	EXPECT_EQ(1, self->pattern.length);
}

TEST_F(ops, evaluation_does_not_make_an_epoch_a_step)
{
	for (int epoch = 0; epoch < 3; epoch++) {
		add(self, "GGGGRGRGR", 20);
		add(self, "GGGm", 5);
	}
	EXPECT_EQ(60, find(self));
	EXPECT_EQ(9, self->pattern.length);
}

TEST_F(ops, a_loop_of_scalars_after_large_broadcasts)
{
	add(self, "W", 4);
	add(self, "ab", 50);
	EXPECT_EQ(50, find(self));
}

TEST_F(ops, the_count_follows_a_growing_run)
{
	add(self, "aWX", 1);
	add(self, "ABCd", 40);
	for (size_t steps = 3; steps <= 40; steps++)
		EXPECT_EQ(steps, emu_pattern_count(signatures, 3 + 4 * steps));
}

TEST_F(ops, a_million_operations)
{
	add(self, "AAAAAAAAAB", CAPACITY / 10);
	EXPECT_EQ(CAPACITY / 10, emu_pattern_count(signatures, self->n));
}

TEST_HARNESS_MAIN
