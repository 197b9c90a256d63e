// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "shim/mailbox.h"

FIXTURE(post)
{
	struct correspondence shim, daemon;
};

FIXTURE_SETUP(post)
{
	static struct mailbox mailbox;

	self->shim = self->daemon = (struct correspondence){ .mailbox = &mailbox };
}

FIXTURE_TEARDOWN(post)
{
}

static bool put(FIXTURE_DATA(post) * self, uint64_t id)
{
	return mailbox_put(&self->shim, &(struct announcement){ .id = id });
}

/* 0 if there is none. */
static uint64_t take(FIXTURE_DATA(post) * self)
{
	struct announcement taken;

	return mailbox_take(&self->daemon, &taken) ? taken.id : 0;
}

TEST_F(post, a_start_arrives_whole)
{
	struct announcement taken, start = {
		.type = ANNOUNCE_START, .cpu = 5, .op.bytes = 6, .tag = 7, .floating = 1
	};

	ASSERT_TRUE(mailbox_put(&self->shim, &start));
	ASSERT_TRUE(mailbox_take(&self->daemon, &taken));
	EXPECT_EQ(ANNOUNCE_START, taken.type);
	EXPECT_EQ(5, taken.cpu);
	EXPECT_EQ(6, taken.op.bytes);
	EXPECT_EQ(7, taken.tag);
	EXPECT_EQ(1, taken.floating);
}

TEST_F(post, a_letter_does_not_overtake_the_socket)
{
	put(self, 1);
	self->shim.messages++;
	put(self, 2);
	EXPECT_EQ(1, take(self));
	EXPECT_EQ(0, take(self));
	self->daemon.messages++;
	EXPECT_EQ(2, take(self));
	EXPECT_EQ(0, take(self));
}

TEST_F(post, a_full_one_refuses_and_loses_nothing)
{
	for (uint64_t first = 1; first < 3 * MAILBOX_LETTERS; first += MAILBOX_LETTERS) {
		for (uint64_t id = first; id < first + MAILBOX_LETTERS; id++)
			ASSERT_TRUE(put(self, id));
		ASSERT_FALSE(put(self, 1));
		for (uint64_t id = first; id < first + MAILBOX_LETTERS; id++)
			ASSERT_EQ(id, take(self));
		ASSERT_EQ(0, take(self));
	}
}

TEST_F(post, rubbish_is_no_letter)
{
	memset(self->shim.mailbox, 0xff, sizeof(*self->shim.mailbox));
	EXPECT_EQ(0, take(self));
}

TEST_HARNESS_MAIN
