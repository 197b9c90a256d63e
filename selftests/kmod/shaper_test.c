// SPDX-License-Identifier: MIT
/* The shaper. A guest may be any amount late, so times are checked only for being too early. */
#include "kselftest_harness.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "selftests/kmod/rig.h"

#define DATAGRAM 958 /* in a frame of 1,000 bytes */
#define BILLION 1000000000
#define STREAM_BYTES (4 * MIB)

FIXTURE(link)
{
	struct wire wire;
	int near, far;
};

FIXTURE_SETUP(link)
{
	/* An earlier test's closed streams still retransmit to these peers, and would count. */
	ASSERT_EQ(0, unshare(CLONE_NEWNET));
	wire_open(&self->wire, 16384);
	self->near = wire_pair(&self->wire, wire_peer(&self->wire, 16383), &self->far);
}

FIXTURE_TEARDOWN(link)
{
	wire_close(&self->wire);
}

static void send_numbered(int fd, int count)
{
	int datagram[DATAGRAM / sizeof(int) + 1] = {};

	for (; datagram[0] < count; datagram[0]++)
		MUST(send(fd, datagram, DATAGRAM, 0) == DATAGRAM);
}

/* -1 if none comes in time. */
static int receive_number(int fd, int patience_ms)
{
	int number = -1;

	if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, patience_ms) == 1)
		MUST(recv(fd, &number, sizeof(number), 0) == sizeof(number));
	return number;
}

static int64_t time_to_cross(int from, int to, int count)
{
	int64_t start = now_ns();

	send_numbered(from, count);
	for (int i = 0; i < count; i++)
		MUST(receive_number(to, 10000) == i);
	return now_ns() - start;
}

static uint64_t tx(FIXTURE_DATA(link) * self, enum trainemu_stats_attr type)
{
	return wire_stat(&self->wire, TRAINEMU_A_TX_STATS, type);
}

/* A digest of those that arrive, when each of @count has either done so or been dropped. */
static uint64_t survivors(FIXTURE_DATA(link) * self, int count)
{
	uint64_t lost = tx(self, TRAINEMU_A_STATS_LOST), digest = 0;

	send_numbered(self->near, count);
	for (count -= (int)(tx(self, TRAINEMU_A_STATS_LOST) - lost); count; count--)
		digest = digest * 1000003 + receive_number(self->far, 10000);
	return digest;
}

TEST_F(link, each_direction_has_its_own_rate)
{
	wire_set(&self->wire, TRAINEMU_A_RX_RATE, 1000);
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, MBIT);
	EXPECT_GE(time_to_cross(self->near, self->far, 50), 400 * MS);
	send_numbered(self->far, 1);
	EXPECT_EQ(-1, receive_number(self->near, 500));
}

TEST_F(link, overhead_is_charged)
{
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, MBIT);
	wire_set(&self->wire, TRAINEMU_A_OVERHEAD, 250);
	EXPECT_GE(time_to_cross(self->near, self->far, 100), 1000 * MS);
}

TEST_F(link, a_burst_passes_at_once)
{
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, 100);
	wire_set(&self->wire, TRAINEMU_A_BURST, 5000);
	send_numbered(self->near, 6);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(i, receive_number(self->far, 10000));
	EXPECT_EQ(-1, receive_number(self->far, 200));
}

TEST_F(link, a_full_queue_drops_its_tail)
{
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, 100);
	wire_set(&self->wire, TRAINEMU_A_QUEUE, 9500);
	send_numbered(self->near, 30);
	EXPECT_EQ(20, tx(self, TRAINEMU_A_STATS_OVERFLOWS));

	/* The time that is queued would be far more than the queue's bytes at the new rate. */
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, GBIT);
	send_numbered(self->near, 5);
	EXPECT_EQ(20, tx(self, TRAINEMU_A_STATS_OVERFLOWS));
}

TEST_F(link, a_queued_packet_is_charged_to_its_socket_unless_that_is_off)
{
	int charged, later;

	wire_set(&self->wire, TRAINEMU_A_TX_RATE, 100);
	send_numbered(self->near, 5);
	ASSERT_EQ(0, ioctl(self->near, SIOCOUTQ, &charged));
	EXPECT_GT(charged, 4 * DATAGRAM);
	wire_set(&self->wire, TRAINEMU_A_BACKPRESSURE, 0);
	send_numbered(self->near, 5);
	ASSERT_EQ(0, ioctl(self->near, SIOCOUTQ, &later));
	EXPECT_EQ(charged, later);
}

TEST_F(link, a_far_peer_delays_no_other)
{
	struct nl_msg *message = wire_command(&self->wire, TRAINEMU_CMD_PEER_SET);
	int other, near = wire_pair(&self->wire, wire_peer(&self->wire, 5), &other);

	wire_set(&self->wire, TRAINEMU_A_LATENCY, 100 * MS);
	nla_put_u32(message, TRAINEMU_A_ADDRESS, htonl(wire_peer(&self->wire, 16383)));
	nla_put_u64(message, TRAINEMU_A_LATENCY, TRAINEMU_MAX_LATENCY);
	ASSERT_EQ(0, netlink_request(&self->wire.netlink, message, NULL, NULL));
	send_numbered(self->near, 1);
	send_numbered(self->far, 1);
	EXPECT_GE(time_to_cross(near, other, 1), 100 * MS);
	EXPECT_GE(time_to_cross(other, near, 1), 100 * MS);
	EXPECT_EQ(-1, receive_number(self->far, 0));
	EXPECT_EQ(-1, receive_number(self->near, 0));
}

TEST_F(link, jitter_delays_but_keeps_the_order)
{
	wire_set(&self->wire, TRAINEMU_A_JITTER, 400 * MS);
	EXPECT_GE(time_to_cross(self->near, self->far, 200), 350 * MS);
}

TEST_F(link, a_seed_decides_what_is_lost)
{
	uint64_t first;

	wire_set(&self->wire, TRAINEMU_A_LOSS, BILLION / 4);
	wire_set(&self->wire, TRAINEMU_A_SEED, 5);
	first = survivors(self, 1000);
	EXPECT_LT(llabs((int64_t)tx(self, TRAINEMU_A_STATS_LOST) - 250), 50);
	wire_set(&self->wire, TRAINEMU_A_SEED, 5);
	EXPECT_EQ(first, survivors(self, 1000));
	wire_set(&self->wire, TRAINEMU_A_SEED, 6);
	EXPECT_NE(first, survivors(self, 1000));
}

TEST_F(link, a_passive_link_loses_and_delays_nothing)
{
	wire_set(&self->wire, TRAINEMU_A_LOSS, BILLION);
	wire_set(&self->wire, TRAINEMU_A_LATENCY, TRAINEMU_MAX_LATENCY);
	wire_set(&self->wire, TRAINEMU_A_PASSIVE, 1);
	send_numbered(self->near, 1);
	EXPECT_EQ(0, receive_number(self->far, 10000));
}

static int set_loss_at(struct wire *wire, uint32_t loss, int64_t at)
{
	struct nl_msg *message = wire_command(wire, TRAINEMU_CMD_LINK_SET);

	nla_put_u64(message, TRAINEMU_A_AT, at);
	nla_put_u32(message, TRAINEMU_A_LOSS, loss);
	return netlink_request(&wire->netlink, message, NULL, NULL);
}

TEST_F(link, timed_changes_apply_in_the_order_of_their_times)
{
	int64_t soon = now_ns() + 2000 * MS;

	ASSERT_EQ(0, set_loss_at(&self->wire, 0, soon + 1000 * NS_PER_S));
	ASSERT_EQ(0, set_loss_at(&self->wire, BILLION, soon));
	ASSERT_EQ(0, set_loss_at(&self->wire, 0, soon - 1));
	while (!tx(self, TRAINEMU_A_STATS_LOST)) {
		ASSERT_LT(now_ns(), soon + 10 * NS_PER_S);
		send_numbered(self->near, 1);
		usleep(20000);
	}
	EXPECT_GE(now_ns(), soon);
}

TEST_F(link, pending_changes_are_bounded)
{
	int64_t late = now_ns() + 1000 * NS_PER_S;

	for (int i = 0; i < TRAINEMU_MAX_PENDING; i++)
		ASSERT_EQ(0, set_loss_at(&self->wire, 1, late));
	EXPECT_EQ(-ENOSPC, set_loss_at(&self->wire, 1, late));
}

static void *send_stream(void *fd)
{
	static uint32_t words[STREAM_BYTES / sizeof(uint32_t)];

	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		words[i] = i;
	MUST(!rig_send(*(int *)fd, RIG_DATA, words, sizeof(words)));
	return NULL;
}

/* Returns how many words arrived wrong. */
static int stream(struct wire *wire)
{
	static uint32_t words[STREAM_BYTES / sizeof(uint32_t)];
	int far, near = wire_connect(wire, wire_peer(wire, 1), &far), wrong = 0;
	struct emu_header header;
	pthread_t sender;

	MUST(!pthread_create(&sender, NULL, send_stream, &near));
	MUST(!rig_receive(far, &header, words) && !pthread_join(sender, NULL));
	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		wrong += words[i] != i;
	return wrong;
}

TEST_F(link, an_offloaded_packet_pays_for_each_segment)
{
	const int64_t segments = STREAM_BYTES / 1448;
	int64_t start = now_ns();

	wire_set(&self->wire, TRAINEMU_A_TX_RATE, 20 * MBIT);
	wire_set(&self->wire, TRAINEMU_A_OVERHEAD, 256);
	ASSERT_EQ(0, stream(&self->wire));
	EXPECT_GE(now_ns() - start, segments * (1514 + 256) * 400);
	EXPECT_GE(tx(self, TRAINEMU_A_STATS_SEGMENTS), segments);
	EXPECT_GE(tx(self, TRAINEMU_A_STATS_BYTES), segments * 1514);
}

TEST_F(link, loss_takes_single_segments_of_a_stream)
{
	wire_set(&self->wire, TRAINEMU_A_LOSS, BILLION / 100);
	ASSERT_EQ(0, stream(&self->wire));
	/* One in a hundred is 29. */
	EXPECT_GT(tx(self, TRAINEMU_A_STATS_LOST), 10);
	EXPECT_LT(tx(self, TRAINEMU_A_STATS_LOST), 60);
}

TEST_F(link, going_down_drops_what_is_under_way)
{
	wire_set(&self->wire, TRAINEMU_A_TX_RATE, 1000);
	wire_set(&self->wire, TRAINEMU_A_LATENCY, TRAINEMU_MAX_LATENCY);
	send_numbered(self->near, 100);
	send_numbered(self->far, 100);
	ASSERT_EQ(0, rig_shell("ip link set %s down", self->wire.nic.name));
	EXPECT_EQ(0, wire_stat(&self->wire, TRAINEMU_A_RX_STATS, TRAINEMU_A_STATS_SEGMENTS));
}

TEST_HARNESS_MAIN
