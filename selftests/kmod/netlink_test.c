// SPDX-License-Identifier: MIT
/* The generic netlink family: what it refuses and why, who may use it, and its dumps. */
#include "kselftest_harness.h"

#include <sched.h>

#include "selftests/kmod/rig.h"

#define NOBODY 65534
#define PEERS 16384

FIXTURE(family)
{
	struct wire wire;
};

FIXTURE_SETUP(family)
{
	wire_open(&self->wire, PEERS);
}

FIXTURE_TEARDOWN(family)
{
	wire_close(&self->wire);
}

#define COMMAND(name) netlink_command(&self->wire.netlink, TRAINEMU_CMD_##name)
#define LINK_COMMAND(name) wire_command(&self->wire, TRAINEMU_CMD_##name)
#define REQUEST(message) netlink_request(&self->wire.netlink, message, NULL, NULL)

#define EXPECT_REFUSED(err, words, message)                               \
	do {                                                              \
		EXPECT_EQ(-(err), REQUEST(message));                      \
		EXPECT_NE(NULL, strstr(self->wire.netlink.reason, words)) \
		TH_LOG("the reason is: %s", self->wire.netlink.reason);   \
	} while (0)

static struct nl_msg *new_engine(FIXTURE_DATA(family) * self)
{
	struct nl_msg *message = with(LINK_COMMAND(ENGINE_NEW), TRAINEMU_A_MODE, 0);

	return with_u64(with(message, TRAINEMU_A_MSS, 1448), TRAINEMU_A_RATE, GBIT);
}

static struct nl_msg *new_group(FIXTURE_DATA(family) * self, struct emu_frame_format format)
{
	struct nl_msg *message = with(COMMAND(GROUP_NEW), TRAINEMU_A_GROUP, 0);

	kernel_put_format(with(message, TRAINEMU_A_COUNT, 2), &format);
	return message;
}

static struct nl_msg *new_socket(FIXTURE_DATA(family) * self, uint32_t peer, int fd)
{
	struct nl_msg *message = with(COMMAND(SOCKET_ADD), TRAINEMU_A_GROUP, 0);

	return with(with(message, TRAINEMU_A_PEER, peer), TRAINEMU_A_FD, fd);
}

static struct nl_msg *new_schedule(FIXTURE_DATA(family) * self, uint32_t steps)
{
	struct nl_msg *message = with(COMMAND(SCHEDULE_NEW), TRAINEMU_A_SCHEDULE, 0);

	return with(with(message, TRAINEMU_A_COUNT, 2), TRAINEMU_A_NR_STEPS, steps);
}

/* One frame, with one more attribute. */
static struct nl_msg *with_step(struct nl_msg *message, int type, uint32_t value)
{
	struct nlattr *nest = nla_nest_start(message, TRAINEMU_A_STEP | NLA_F_NESTED);

	nla_nest_end(with(with(message, TRAINEMU_A_FRAMES_COUNT, 1), type, value), nest);
	return message;
}

TEST_F(family, refuses_a_wrong_link)
{
	const uint32_t last = htonl(wire_peer(&self->wire, PEERS - 1));

	EXPECT_REFUSED(EINVAL, "missing", COMMAND(LINK_SET));
	EXPECT_REFUSED(ENODEV, "no trainemu device",
		       with(COMMAND(LINK_SET), TRAINEMU_A_IFINDEX, 1));
	EXPECT_REFUSED(EINVAL, "ttribute", with(LINK_COMMAND(LINK_SET), TRAINEMU_A_FD, 0));
	EXPECT_REFUSED(EINVAL, "ttribute", with(LINK_COMMAND(PEER_SET), TRAINEMU_A_QUEUE, 0));
	EXPECT_REFUSED(ERANGE, "range", with(LINK_COMMAND(LINK_SET), TRAINEMU_A_LOSS, UINT32_MAX));
	EXPECT_REFUSED(ERANGE, "range", with_u64(LINK_COMMAND(LINK_SET), TRAINEMU_A_LATENCY, -1));
	EXPECT_REFUSED(EINVAL, "missing", with(LINK_COMMAND(LINK_SET), TRAINEMU_A_COUNT, 1));
	EXPECT_REFUSED(
		ERANGE, "past the last",
		with(with(LINK_COMMAND(LINK_SET), TRAINEMU_A_ADDRESS, -1), TRAINEMU_A_COUNT, 2));
	EXPECT_REFUSED(
		ERANGE, "not all in",
		with(with(LINK_COMMAND(PEER_SET), TRAINEMU_A_ADDRESS, last), TRAINEMU_A_COUNT, 2));
}

TEST_F(family, refuses_a_wrong_engine_or_group)
{
	struct emu_frame_format format = rig_format;

	EXPECT_REFUSED(ENOENT, "no engine", new_group(self, format));
	EXPECT_REFUSED(EINVAL, "rate", with(COMMAND(ENGINE_NEW), TRAINEMU_A_MODE, 0));
	ASSERT_EQ(0, REQUEST(new_engine(self)));
	EXPECT_REFUSED(EEXIST, "already", new_engine(self));
	EXPECT_REFUSED(ERANGE, "range",
		       with(COMMAND(GROUP_DEL), TRAINEMU_A_GROUP, TRAINEMU_MAX_GROUPS));
	EXPECT_REFUSED(ENOENT, "no such group", with(COMMAND(GROUP_DEL), TRAINEMU_A_GROUP, 0));
	format.length.offset = RIG_HEADER - 1;
	EXPECT_REFUSED(EINVAL, "do not fit", new_group(self, format));
	ASSERT_EQ(0, REQUEST(new_group(self, rig_format)));
	EXPECT_REFUSED(EEXIST, "exists", new_group(self, rig_format));
}

TEST_F(family, refuses_a_wrong_socket)
{
	int far, near = wire_connect(&self->wire, wire_peer(&self->wire, 0), &far);

	ASSERT_EQ(0, REQUEST(new_engine(self)));
	ASSERT_EQ(0, REQUEST(new_group(self, rig_format)));
	EXPECT_REFUSED(EBADF, "not a socket", new_socket(self, 0, 999));
	EXPECT_REFUSED(EPROTOTYPE, "not TCP", new_socket(self, 0, socket(AF_INET, SOCK_DGRAM, 0)));
	EXPECT_REFUSED(EINVAL, "not connected",
		       new_socket(self, 0, socket(AF_INET, SOCK_STREAM, 0)));
	EXPECT_REFUSED(EINVAL, "outside the group", new_socket(self, 2, far));
	ASSERT_EQ(0, REQUEST(new_socket(self, 0, far)));
	EXPECT_REFUSED(EINVAL, "another user", new_socket(self, 1, far));
	EXPECT_REFUSED(EEXIST, "already has", new_socket(self, 0, near));
}

static void read_memory(void *memory, struct nlmsghdr *message)
{
	*(uint64_t *)memory = netlink_get(message, TRAINEMU_A_MEMORY);
}

static uint64_t memory_in_use(FIXTURE_DATA(family) * self)
{
	uint64_t memory = UINT64_MAX;

	MUST(!netlink_request(&self->wire.netlink, COMMAND(ENGINE_GET), read_memory, &memory));
	return memory;
}

TEST_F(family, refuses_a_wrong_schedule_and_keeps_none_of_it)
{
	const int peer = TRAINEMU_A_FRAMES_PEER;

	ASSERT_EQ(0, REQUEST(new_engine(self)));
	EXPECT_REFUSED(E2BIG, "too many", new_schedule(self, EMU_MAX_STEPS + 1));
	EXPECT_REFUSED(E2BIG, "than were announced", with_step(new_schedule(self, 0), peer, 0));
	EXPECT_REFUSED(EINVAL, "outside the group", with_step(new_schedule(self, 1), peer, 2));
	EXPECT_REFUSED(EINVAL, "not earlier",
		       with_step(new_schedule(self, 1), TRAINEMU_A_FRAMES_AFTER, 1));
	EXPECT_REFUSED(
		EINVAL, "reflects",
		with_step(new_schedule(self, 1), TRAINEMU_A_FRAMES_FLAGS, TRAINEMU_STEP_REFLECT));
	EXPECT_REFUSED(EINVAL, "ttribute", with_step(new_schedule(self, 1), 99, 0));
	EXPECT_REFUSED(ENOENT, "being loaded", with_step(COMMAND(SCHEDULE_ADD), peer, 0));
	EXPECT_EQ(0, memory_in_use(self));

	ASSERT_EQ(0, REQUEST(with_step(new_schedule(self, 2), peer, 0)));
	ASSERT_EQ(0, REQUEST(with_step(COMMAND(SCHEDULE_ADD), peer, 1)));
	EXPECT_REFUSED(EEXIST, "exists", new_schedule(self, 0));
	EXPECT_GT(memory_in_use(self), 0);
	ASSERT_EQ(0, REQUEST(with(COMMAND(SCHEDULE_DEL), TRAINEMU_A_SCHEDULE, 0)));
	EXPECT_EQ(0, memory_in_use(self));
}

static void count_late(void *count, struct nlmsghdr *message)
{
	*(int *)count += genlmsg_hdr(message)->cmd == TRAINEMU_CMD_LATE &&
			 netlink_get(message, TRAINEMU_A_LATE) > 1;
}

TEST_F(family, tells_of_lateness)
{
	struct nl_msg *start =
		with(with(COMMAND(RUN_START), TRAINEMU_A_GROUP, 0), TRAINEMU_A_SCHEDULE, 0);
	int late = 0;

	self->wire.netlink.event = count_late;
	self->wire.netlink.owner = &late;
	ASSERT_EQ(0, REQUEST(with_u64(new_engine(self), TRAINEMU_A_LATE_AFTER, 1)));
	ASSERT_EQ(0, REQUEST(new_group(self, rig_format)));
	ASSERT_EQ(0, REQUEST(with_step(new_schedule(self, 1), TRAINEMU_A_FRAMES_PEER, 0)));
	with_u64(with_u64(start, TRAINEMU_A_COOKIE, 1), TRAINEMU_A_ORIGIN, now_ns() + 1000 * MS);
	ASSERT_EQ(0, REQUEST(start));
	for (int tries = 0; !late && tries < 200; tries++) {
		usleep(100000);
		ASSERT_EQ(0, netlink_read_events(&self->wire.netlink));
	}
	EXPECT_GT(late, 0);
}

struct listing {
	struct wire *wire;
	uint32_t count, distant, interrupted;
	bool meddles;
};

static void list_peer(void *context, struct nlmsghdr *message)
{
	struct listing *listing = context;
	struct netlink other;

	MUST(ntohl(netlink_get(message, TRAINEMU_A_ADDRESS)) ==
	     wire_peer(listing->wire, listing->count));
	listing->distant += netlink_get(message, TRAINEMU_A_LATENCY) == MS;
	listing->interrupted += !!(message->nlmsg_flags & NLM_F_DUMP_INTR);
	if (listing->count++ || !listing->meddles)
		return;
	MUST(!netlink_open_module(&other));
	MUST(!netlink_request(&other,
			      with(with(wire_command(listing->wire, TRAINEMU_CMD_LINK_SET),
					TRAINEMU_A_COUNT, PEERS),
				   TRAINEMU_A_ADDRESS, htonl(wire_peer(listing->wire, 0))),
			      NULL, NULL));
	netlink_close(&other);
}

static int dump(struct wire *wire, enum trainemu_cmd command, netlink_reader *reader, void *context)
{
	struct nl_msg *message = wire_command(wire, command);

	nlmsg_hdr(message)->nlmsg_flags |= NLM_F_DUMP;
	return netlink_request(&wire->netlink, message, reader, context);
}

TEST_F(family, dumps_every_peer_and_marks_a_table_that_changed)
{
	struct nl_msg *message = with_u64(LINK_COMMAND(PEER_SET), TRAINEMU_A_LATENCY, MS);
	struct listing calm = { .wire = &self->wire }, raced = { &self->wire, .meddles = true };

	with(message, TRAINEMU_A_ADDRESS, htonl(wire_peer(&self->wire, 9000)));
	ASSERT_EQ(0, REQUEST(with(message, TRAINEMU_A_COUNT, 12)));
	ASSERT_EQ(0, dump(&self->wire, TRAINEMU_CMD_PEER_GET, list_peer, &calm));
	EXPECT_EQ(PEERS, calm.count);
	EXPECT_EQ(12, calm.distant);
	EXPECT_EQ(0, calm.interrupted);
	ASSERT_EQ(0, dump(&self->wire, TRAINEMU_CMD_PEER_GET, list_peer, &raced));
	EXPECT_EQ(1, raced.interrupted);
}

static void count_message(void *count, struct nlmsghdr *message)
{
	*(int *)count += netlink_find(message, TRAINEMU_A_IFINDEX) != NULL;
}

TEST_F(family, dumps_every_link)
{
	int count = 0;

	ASSERT_EQ(0,
		  rig_shell("seq -f 'link add many%%g group 9 type trainemu' 110 | ip -batch -"));
	EXPECT_EQ(0, dump(&self->wire, TRAINEMU_CMD_LINK_GET, count_message, &count));
	EXPECT_EQ(111, count);
	EXPECT_EQ(0, rig_shell("ip link del group 9"));
}

/* Returns how many changes were not refused for lack of privilege. */
static int try_every_change(struct wire *wire)
{
	int allowed = 0;

	MUST(!netlink_open_module(&wire->netlink));
	for (int command = TRAINEMU_CMD_LINK_SET; command <= TRAINEMU_CMD_RUN_GET; command++)
		allowed += command != TRAINEMU_CMD_PEER_GET &&
			   netlink_request(&wire->netlink, wire_command(wire, command), NULL,
					   NULL) != -EPERM;
	return allowed;
}

TEST_F(family, an_unprivileged_user_can_only_read)
{
	pid_t child = fork();
	int status;

	if (!child) {
		MUST(!setresgid(NOBODY, NOBODY, NOBODY) && !setresuid(NOBODY, NOBODY, NOBODY));
		MUST(!try_every_change(&self->wire) && !REQUEST(LINK_COMMAND(LINK_GET)));
		MUST(!rig_shell(
			"unshare -Urn ip link add own type trainemu 2>&1 | grep -q 'not enough'"));
		MUST(!unshare(CLONE_NEWUSER | CLONE_NEWNET) && !try_every_change(&self->wire));
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
