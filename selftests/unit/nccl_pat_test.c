// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/nccl/pat.h"

#define KIB 1024

struct tally {
	/* Received and sent, by dimension. */
	uint64_t messages[2][EMU_NCCL_PAT_MAX_DIMENSIONS], bytes[2][EMU_NCCL_PAT_MAX_DIMENSIONS];
	uint64_t largest;
	/* Whether a rank waited for a message before sending its own like it, so that all wait. */
	bool stuck;
	char order[256];
};

static void count(void *context, const struct emu_nccl_pat_message *message)
{
	struct tally *tally = context;
	size_t used = strlen(tally->order);

	tally->stuck |= !message->sent && message->index >= tally->messages[1][message->dimension];
	tally->messages[message->sent][message->dimension]++;
	tally->bytes[message->sent][message->dimension] += message->bytes;
	if (message->bytes > tally->largest)
		tally->largest = message->bytes;
	if (used < sizeof(tally->order) - 1)
		snprintf(tally->order + used, sizeof(tally->order) - used, "%s%c%u:%lu",
			 used ? " " : "", message->sent ? 's' : 'r', message->dimension,
			 message->bytes);
}

static struct tally walk(bool gathers, uint32_t ranks, uint64_t bytes, uint64_t chunk_bytes)
{
	struct emu_nccl_pat pat = { gathers, ranks, { bytes, chunk_bytes } };
	struct tally tally = { 0 };

	emu_nccl_pat_walk(&pat, count, &tally);
	return tally;
}

TEST(peer__gathers_from_above_and_scatters_to_above)
{
	struct emu_nccl_pat pat = { .gathers = true, .ranks = 24 };
	struct emu_nccl_pat_message sent = { .sent = true, .dimension = 4 };
	struct emu_nccl_pat_message received = { .dimension = 4 };

	EXPECT_EQ(9, emu_nccl_pat_peer(&pat, 1, &sent));
	EXPECT_EQ(17, emu_nccl_pat_peer(&pat, 1, &received));
	pat.gathers = false;
	EXPECT_EQ(17, emu_nccl_pat_peer(&pat, 1, &sent));
	EXPECT_EQ(9, emu_nccl_pat_peer(&pat, 1, &received));
}

/* As NCCL 2.28.9 reported them to a profiler. */
TEST(walk__counts_as_nccl)
{
	static const struct {
		struct emu_nccl_pat pat;
		uint64_t messages[14];
	} cases[] = {
		{ { true, 24, { 1, 64 * KIB } }, { 1, 1, 1, 1, 1 } },
		{ { true, 24, { 21328, 64 * KIB } }, { 6, 3, 2, 1, 1 } },
		{ { true, 24, { 350192, 256 * KIB } }, { 24, 12, 6, 2, 2 } },
		{ { false, 24, { 44032, 64 * KIB } }, { 12, 6, 3, 1, 1 } },
		{ { true, 16384, { 4448, 512 * KIB } },
		  { 128, 64, 32, 16, 8, 4, 2, 1, 1, 1, 1, 1, 1, 1 } },
		{ { false, 16384, { 64, 64 * KIB } },
		  { 8, 4, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct tally tally = { 0 };

		emu_nccl_pat_walk(&cases[i].pat, count, &tally);
		EXPECT_EQ(0,
			  memcmp(cases[i].messages, tally.messages[1], sizeof(cases[i].messages)))
		TH_LOG("case %zu", i);
	}
}

TEST(walk__gathers_from_the_furthest_dimension_in)
{
	EXPECT_STREQ("s2:10 s1:10 r1:10 r2:10 s0:30 r0:30", walk(true, 6, 10, 64 * KIB).order);
}

TEST(walk__scatters_whole_messages_with_gaps)
{
	EXPECT_STREQ("s0:40 r0:40 s1:20 r1:20 s2:10 r2:10", walk(false, 6, 10, 64 * KIB).order);
}

TEST(walk__repeats_for_each_chunk)
{
	EXPECT_STREQ("s0:100 r0:100 s0:30 r0:30", walk(true, 2, 130, 100).order);
}

TEST(walk__never_sticks_and_moves_every_block)
{
	for (uint32_t ranks = 2; ranks <= 130; ranks++) {
		for (uint64_t bytes = 4; bytes < 300 * KIB; bytes *= 3) {
			struct tally gather = walk(true, ranks, bytes, 64 * KIB);
			struct tally scatter = walk(false, ranks, bytes, 64 * KIB);
			uint64_t gathered = 0;

			ASSERT_FALSE(gather.stuck || scatter.stuck);
			ASSERT_LE(gather.largest, 64 * KIB);
			ASSERT_LE(scatter.largest, 64 * KIB);
			for (uint32_t k = 0; k < emu_nccl_pat_dimensions(ranks); k++) {
				ASSERT_EQ(gather.bytes[0][k], gather.bytes[1][k]);
				ASSERT_EQ(scatter.bytes[0][k], scatter.bytes[1][k]);
				ASSERT_GE(scatter.bytes[0][k], gather.bytes[0][k]);
				gathered += gather.bytes[0][k];
			}
			ASSERT_EQ((ranks - 1) * bytes, gathered);
		}
	}
}

TEST_HARNESS_MAIN
