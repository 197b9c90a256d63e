// SPDX-License-Identifier: MIT
/* The expected choices are those that NVIDIA's builds reported to a profiler. */
#include <errno.h>

#include "kselftest_harness.h"

#include "libemu/nccl/tuning.h"

static const struct emu_nccl_setup intel = {
	.version = 22809,
	.nic_mbits_per_s = 400000,
	.nic_latency_us = 2,
	.intel = true,
};

/* The algorithm, the protocol, and each share with its chunk in KiB. */
static const char *tune(const struct emu_nccl_setup *setup, enum emu_op_kind kind, uint32_t ranks,
			uint64_t bytes)
{
	static const char *const algorithms[] = { "ring", "tree", "pat", "p2p" };
	static char text[512];
	struct emu_op op = { .kind = kind, .ranks = ranks, .bytes = bytes };
	struct emu_nccl_task task;
	int used, err = emu_nccl_tune(setup, &op, &task);

	if (err)
		return err == -ENOTSUP ? "not allowed" : "invalid";
	used = sprintf(text, "%s %s", algorithms[task.algorithm],
		       task.protocol == EMU_NCCL_LL ? "ll" : "simple");
	for (uint32_t i = 0; i < task.nr_shares; i++)
		used += sprintf(text + used, " %lu/%lu", task.shares[i].bytes,
				task.shares[i].chunk_bytes / 1024);
	return text;
}

TEST(channels__by_what_fits_the_nic)
{
	static const struct {
		struct emu_nccl_setup setup;
		uint32_t channels;
	} cases[] = {
		{ { .nic_mbits_per_s = 0 }, 2 },
		{ { .nic_mbits_per_s = 500 }, 2 },
		{ { .nic_mbits_per_s = 9000 }, 18 },
		{ { .nic_mbits_per_s = 40000 }, 4 },
		{ { .nic_mbits_per_s = 100000 }, 2 },
		{ { .nic_mbits_per_s = 300000 }, 6 },
		{ { .nic_mbits_per_s = 400000 }, 4 },
		{ { .nic_mbits_per_s = 800000, .pcie_generation = 4 }, 2 },
	};

	/* So large an operation takes a share of every channel. */
	struct emu_op op = { .kind = EMU_OP_ALL_REDUCE, .ranks = 8, .bytes = 1ULL << 32 };
	struct emu_nccl_task task;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_EQ(0, emu_nccl_tune(&cases[i].setup, &op, &task));
		EXPECT_EQ(cases[i].channels, task.nr_shares);
	}
}

TEST(tune__all_reduce)
{
	EXPECT_STREQ("tree ll 64/32", tune(&intel, EMU_OP_ALL_REDUCE, 24, 64));
	EXPECT_STREQ("tree simple 98304/512 98304/512 98304/512 68264/512",
		     tune(&intel, EMU_OP_ALL_REDUCE, 24, 363176));
	EXPECT_STREQ("ring simple 536870912/2048 536870912/2048 536870912/2048 536870912/2048",
		     tune(&intel, EMU_OP_ALL_REDUCE, 24, 1ULL << 31));
}

TEST(tune__blocks)
{
	EXPECT_STREQ("pat simple 350192/256 350192/256 350192/256 347525/128",
		     tune(&intel, EMU_OP_ALL_GATHER, 24, 33554424));
	EXPECT_STREQ("pat simple 106640/128 106640/128 106640/128 105556/128",
		     tune(&intel, EMU_OP_REDUCE_SCATTER, 24, 10211424));
	EXPECT_STREQ("ring simple 1711744/2048 1711744/2048 1711744/2048 1709863/2048",
		     tune(&intel, EMU_OP_ALL_GATHER, 24, 164282280));
}

TEST(tune__broadcast)
{
	EXPECT_STREQ("ring ll 102400/32 102400/32 96932/32",
		     tune(&intel, EMU_OP_BROADCAST, 24, 301732));
	EXPECT_STREQ("ring simple 425984/512 425984/512 425984/512 412686/512",
		     tune(&intel, EMU_OP_BROADCAST, 24, 1690638));
}

TEST(tune__leftover_bytes_spill_unless_the_channels_are_used_up)
{
	struct emu_nccl_setup setup = {
		.version = 22809,
		.nic_mbits_per_s = 400000,
		.protocols = 1 << EMU_NCCL_SIMPLE,
	};

	EXPECT_STREQ("ring simple 32768/512 32768/512 1/512",
		     tune(&setup, EMU_OP_BROADCAST, 2, 65537));
	EXPECT_STREQ("ring simple 65536/512 65536/512 65536/512 65537/512",
		     tune(&setup, EMU_OP_BROADCAST, 2, 262145));
}

TEST(tune__later_releases)
{
	struct emu_nccl_setup setup = intel;

	setup.version = 23203;
	EXPECT_STREQ("pat simple 11008/64 11008/64 11008/64 10666/64",
		     tune(&setup, EMU_OP_ALL_GATHER, 24, 1048560));
	EXPECT_STREQ("pat simple 2730/64", tune(&setup, EMU_OP_ALL_GATHER, 24, 65520));
}

TEST(tune__send)
{
	struct emu_nccl_setup setup = { .version = 22809, .nic_mbits_per_s = 400000 };

	EXPECT_STREQ("p2p simple 0/32", tune(&setup, EMU_OP_SEND, 2, 0));
	EXPECT_STREQ("p2p simple 1048576/128 1048576/128", tune(&setup, EMU_OP_SEND, 2, 2 << 20));
	setup.version = 23007;
	EXPECT_STREQ("p2p simple 49152/32 42504/32", tune(&setup, EMU_OP_SEND, 2, 91656));
	EXPECT_STREQ("p2p simple 167936/64 167936/64 167936/64 155903/64",
		     tune(&setup, EMU_OP_SEND, 2, 659711));
}

TEST(tune__only_what_is_allowed)
{
	struct emu_nccl_setup setup = intel;

	setup.algorithms = 1 << EMU_NCCL_RING;
	EXPECT_STREQ("ring ll 64/32", tune(&setup, EMU_OP_ALL_REDUCE, 24, 64));
	setup.algorithms = 1 << EMU_NCCL_TREE;
	EXPECT_STREQ("not allowed", tune(&setup, EMU_OP_BROADCAST, 24, 64));
	EXPECT_STREQ("invalid", tune(&intel, EMU_OP_ALL_TO_ALL, 24, 64));
	EXPECT_STREQ("invalid", tune(&intel, EMU_OP_ALL_REDUCE, 1, 64));
}

TEST_HARNESS_MAIN
