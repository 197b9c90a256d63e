// SPDX-License-Identifier: MIT
/* Fails the first allocation of each request, then the second, and so on until none is left. */
#include "kselftest_harness.h"

#include <glob.h>
#include <malloc.h>
#include <netlink/route/link.h>
#include <sys/mman.h>

#include "selftests/debug/module.h"

#define PEER 1
#define ECHO_BYTES 70000
#define TIME_LIMIT_S 3600
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define THIS_THREAD "/proc/thread-self/fail-nth"

FIXTURE(scarce)
{
	int countdown; /* this thread's */
	int stride; /* through the hundreds of allocations that Linux makes for a link or a module
		     */
	struct wire wire;
	struct netlink owner, reader;
	int near, far;
	int faults; /* events that blame memory */
};

typedef FIXTURE_DATA(scarce) scene;

static void arm(int countdown, int nth)
{
	char text[16];

	MUST(write(countdown, text, snprintf(text, sizeof(text), "%d", nth)) > 0);
}

/* Returns whether an allocation has been failed. */
static bool disarm(int countdown)
{
	char left = 0;

	MUST(pread(countdown, &left, 1, 0) == 1);
	arm(countdown, 0);
	return left == '0';
}

FIXTURE_SETUP(scarce)
{
	/* Linux otherwise spares all allocations that may sleep, and single pages. */
	ASSERT_EQ(0, rig_shell("cd /sys/kernel/debug && echo 0 >fail_page_alloc/min-order &&"
			       "for knob in fail*/ignore-gfp-wait fail*/verbose; do"
			       "  echo 0 >$knob || exit; "
			       "done"));
	/* Our own page faults are not to be the ones that fail. */
	ASSERT_TRUE(mallopt(M_TOP_PAD, MIB) && mallopt(M_TRIM_THRESHOLD, 64 * MIB));
	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	self->countdown = open(THIS_THREAD, O_RDWR);
	ASSERT_GE(self->countdown, 0);
	self->stride = rig_number_from("STRIDE", 1);
	ASSERT_GT(self->stride, 0);
}

FIXTURE_TEARDOWN(scarce)
{
	close(self->countdown);
}

static struct nl_msg *with_model(struct nl_msg *message)
{
	return with_u64(with(message, TRAINEMU_A_MSS, 1448), TRAINEMU_A_RATE, GBIT);
}

static struct nl_msg *with_peers(scene *self, struct nl_msg *message)
{
	with(message, TRAINEMU_A_ADDRESS, htonl(wire_peer(&self->wire, 0)));
	return with(message, TRAINEMU_A_COUNT, RIG_PEERS);
}

/* Opens the nest of one frame of PEER's. */
static struct nlattr *start_frame(struct nl_msg *message, int nest_type, int type, int flags)
{
	struct nlattr *nest = nla_nest_start(message, nest_type | NLA_F_NESTED);

	with(with(message, TRAINEMU_A_FRAMES_PEER, PEER), TRAINEMU_A_FRAMES_COUNT, 1);
	with(with(message, TRAINEMU_A_FRAMES_TYPE, type), TRAINEMU_A_FRAMES_FLAGS, flags);
	return nest;
}

static struct nl_msg *with_input(struct nl_msg *message)
{
	with(with(message, TRAINEMU_A_NR_INPUTS, 1), TRAINEMU_A_NR_STEPS, 1);
	nla_nest_end(message,
		     start_frame(message, TRAINEMU_A_INPUT, RIG_KEPT, TRAINEMU_INPUT_KEEP));
	return message;
}

static struct nl_msg *with_reflection(struct nl_msg *message)
{
	struct nlattr *step = start_frame(message, TRAINEMU_A_STEP, RIG_DATA,
					  TRAINEMU_STEP_ECHO_LENGTH | TRAINEMU_STEP_REFLECT);
	struct nlattr *wait = nla_nest_start(message, TRAINEMU_A_FRAMES_WAIT | NLA_F_NESTED);

	nla_nest_end(with(message, TRAINEMU_A_WAIT_EDGE, TRAINEMU_EDGE_END), wait);
	nla_nest_end(message, step);
	return message;
}

static struct nl_msg *compose(scene *self, enum trainemu_cmd command)
{
	struct nl_msg *message = command <= TRAINEMU_CMD_ENGINE_NEW ?
					 wire_command(&self->wire, command) :
					 netlink_command(&self->owner, command);

	switch (command) {
	case TRAINEMU_CMD_LINK_SET:
		return with_peers(self, message);
	case TRAINEMU_CMD_PEER_SET:
		return with_u64(with_peers(self, message), TRAINEMU_A_AT, now_ns() + NS_PER_S);
	case TRAINEMU_CMD_PEER_GET:
		nlmsg_hdr(message)->nlmsg_flags |= NLM_F_DUMP;
		return message;
	case TRAINEMU_CMD_ENGINE_NEW:
		return with(with_model(message), TRAINEMU_A_MODE, TRAINEMU_MODE_MESSAGE);
	case TRAINEMU_CMD_ENGINE_SET:
		return with_model(message);
	case TRAINEMU_CMD_GROUP_NEW:
		kernel_put_format(with(message, TRAINEMU_A_COUNT, RIG_PEERS), &rig_format);
		return with(message, TRAINEMU_A_GROUP, 0);
	case TRAINEMU_CMD_GROUP_DEL:
		return with(message, TRAINEMU_A_GROUP, 0);
	case TRAINEMU_CMD_SOCKET_ADD:
		with(with(message, TRAINEMU_A_GROUP, 0), TRAINEMU_A_PEER, PEER);
		return with(message, TRAINEMU_A_FD, self->far);
	case TRAINEMU_CMD_SCHEDULE_NEW:
		return with_input(
			with(with(message, TRAINEMU_A_SCHEDULE, 0), TRAINEMU_A_COUNT, RIG_PEERS));
	case TRAINEMU_CMD_SCHEDULE_ADD:
		return with_reflection(message);
	case TRAINEMU_CMD_SCHEDULE_DEL:
		return with(message, TRAINEMU_A_SCHEDULE, 0);
	case TRAINEMU_CMD_RUN_START:
		with_u64(with(message, TRAINEMU_A_SCHEDULE, 0), TRAINEMU_A_KEY, RIG_KEY);
		return with_u64(with(message, TRAINEMU_A_GROUP, 0), TRAINEMU_A_COOKIE, 1);
	case TRAINEMU_CMD_RUN_GET:
		return with_u64(with(message, TRAINEMU_A_GROUP, 0), TRAINEMU_A_COOKIE, 1);
	default:
		return message;
	}
}

/* Every request, in the order of an engine's life. The real rank's echo comes before the last. */
static const enum trainemu_cmd life[] = {
	TRAINEMU_CMD_LINK_SET,	   TRAINEMU_CMD_PEER_SET,     TRAINEMU_CMD_LINK_GET,
	TRAINEMU_CMD_PEER_GET,	   TRAINEMU_CMD_ENGINE_NEW,   TRAINEMU_CMD_ENGINE_SET,
	TRAINEMU_CMD_ENGINE_GET,   TRAINEMU_CMD_GROUP_NEW,    TRAINEMU_CMD_SOCKET_ADD,
	TRAINEMU_CMD_SCHEDULE_NEW, TRAINEMU_CMD_SCHEDULE_ADD, TRAINEMU_CMD_RUN_START,
	TRAINEMU_CMD_RUN_GET,	   TRAINEMU_CMD_SCHEDULE_DEL, TRAINEMU_CMD_GROUP_DEL,
};

#define LAST (COUNT(life) - 1)
_Static_assert(COUNT(life) == TRAINEMU_CMD_RUN_GET, "a request is left out");

/* A dump that fails stays in its socket's way, so dumps have one of their own. */
static struct netlink *socket_for(scene *self, enum trainemu_cmd command)
{
	return command == TRAINEMU_CMD_PEER_GET ? &self->reader : &self->owner;
}

static void request_all(scene *self, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		MUST(!netlink_request(socket_for(self, life[i]), compose(self, life[i]), NULL,
				      NULL));
}

static void count_fault(void *context, struct nlmsghdr *message)
{
	scene *self = context;

	self->faults += genlmsg_hdr(message)->cmd == TRAINEMU_CMD_FAULT &&
			netlink_get(message, TRAINEMU_A_ERROR) == ENOMEM;
}

static void begin_life(scene *self)
{
	const struct timeval patience = { .tv_sec = 20 };

	MUST(!netlink_open_module(&self->owner) && !netlink_open_module(&self->reader));
	self->owner.event = count_fault;
	self->owner.owner = self;
	self->faults = 0;
	self->near = wire_connect(&self->wire, wire_peer(&self->wire, PEER), &self->far);
	MUST(!setsockopt(self->near, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
}

static void end_life(scene *self)
{
	netlink_close(&self->owner);
	netlink_close(&self->reader);
	close(self->near);
	close(self->far);
}

/* Returns 0 or a negative errno; -EILSEQ if other bytes come back. */
static int echo(scene *self)
{
	static uint8_t sent[ECHO_BYTES], received[ECHO_BYTES];
	struct emu_header header;

	memset(sent, sent[0] + 1, sizeof(sent));
	return rig_send(self->near, RIG_KEPT, sent, sizeof(sent)) ?:
		       rig_receive(self->near, &header, received) ?:
		       memcmp(sent, received, sizeof(sent))	  ? -EILSEQ :
								    0;
}

/* Returns false if the request has fewer than @nth allocations. */
static bool starve_request(struct __test_metadata *_metadata, scene *self, size_t index, int nth)
{
	struct netlink *netlink = socket_for(self, life[index]);
	struct nl_msg *message;
	bool struck;
	int err;

	begin_life(self);
	request_all(self, 0, index);
	message = compose(self, life[index]);
	arm(self->countdown, nth);
	err = netlink_request(netlink, message, NULL, NULL);
	struck = disarm(self->countdown);
	EXPECT_TRUE(!err || (struck && (err == -ENOMEM || err == -ENOBUFS)))
	TH_LOG("command %d, allocation %d: %s", life[index], nth, strerror(-err));

	/* What is refused can be asked again. An overrun means that only the answer was lost. */
	if (!err || netlink->overrun || netlink == &self->reader)
		index++;
	else if (life[index] == TRAINEMU_CMD_SCHEDULE_ADD)
		index--;

	request_all(self, index, LAST);
	return struck;
}

TEST_F_TIMEOUT(scarce, a_request_is_done_or_refused_and_the_engine_then_works, TIME_LIMIT_S)
{
	wire_open(&self->wire, RIG_PEERS);
	for (size_t index = 0; index < COUNT(life); index++) {
		int nth = 0;

		for (bool struck = true; struck; end_life(self)) {
			struck = starve_request(_metadata, self, index, ++nth);
			if (index != LAST)
				ASSERT_EQ(0, echo(self))
			TH_LOG("command %d, allocation %d", life[index], nth);
		}
		EXPECT_GT(nth, 1);
		TH_LOG("command %d: %d allocations", life[index], nth - 1);
	}
	wire_close(&self->wire);
}

static int open_workers_countdown(void)
{
	int countdown = -1;
	glob_t found;

	MUST(!glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc && countdown < 0; i++) {
		int folder = open(found.gl_pathv[i], O_PATH), fd = openat(folder, "comm", O_RDONLY);
		char name[16] = "";

		if (read(fd, name, sizeof(name) - 1) > 0 && strstr(name, "trainemu/"))
			countdown = openat(folder, "fail-nth", O_RDWR);
		close(fd);
		close(folder);
	}
	globfree(&found);
	MUST(countdown >= 0);
	return countdown;
}

TEST_F_TIMEOUT(scarce, the_worker_delivers_or_tells_both_sides, TIME_LIMIT_S)
{
	int nth = 0, failures = 0;

	wire_open(&self->wire, RIG_PEERS);
	for (bool struck = true; struck; end_life(self)) {
		int countdown, err;

		begin_life(self);
		request_all(self, 0, LAST);
		countdown = open_workers_countdown();
		arm(countdown, ++nth);
		err = echo(self);
		struck = disarm(countdown);
		close(countdown);
		/* Its events are read on the way to the answer. */
		request_all(self, LAST, LAST + 1);
		EXPECT_EQ(self->faults ? -ECONNRESET : 0, err)
		TH_LOG("allocation %d", nth);
		failures += !!err;
	}
	EXPECT_GT(failures, 0);
	TH_LOG("%d allocations, of which %d end the run", nth - 1, failures);
	wire_close(&self->wire);
}

/* The script that watches the kernel's log goes by these lines. */
static void expect_complaints(bool expected)
{
	MUST(!rig_shell("echo '<4>allocations %s' >/dev/kmsg",
			expected ? "fail from here" : "work again"));
}

static struct nl_msg *link_request(bool adds)
{
	struct rtnl_link *link = rtnl_link_alloc();
	struct nl_msg *message;

	rtnl_link_set_name(link, "scarce");
	MUST(!rtnl_link_set_type(link, TRAINEMU_KIND));
	MUST(adds ? !rtnl_link_build_add_request(link, NLM_F_CREATE | NLM_F_EXCL, &message) :
		    !rtnl_link_build_delete_request(link, &message));
	rtnl_link_put(link);
	return message;
}

TEST_F_TIMEOUT(scarce, a_link_has_both_ends_or_neither, TIME_LIMIT_S)
{
	int nth = 0, refusals = 0;
	struct netlink routes;

	ASSERT_EQ(0, netlink_open(&routes, NETLINK_ROUTE));
	expect_complaints(true);
	for (bool struck = true; struck;) {
		struct nl_msg *message = link_request(true);
		bool made;
		int err;

		routes.overrun = false;
		nth += self->stride;
		arm(self->countdown, nth);
		err = netlink_request(&routes, message, NULL, NULL);
		struck = disarm(self->countdown);
		made = !err || routes.overrun;
		refusals += !made;
		ASSERT_EQ(made, !!if_nametoindex("scarce"));
		ASSERT_EQ(made, !!if_nametoindex("trainemu-p0"));
		if (made)
			ASSERT_EQ(0, netlink_request(&routes, link_request(false), NULL, NULL));
	}
	expect_complaints(false);
	EXPECT_GT(refusals, 0);
	TH_LOG("%d allocations were failed, and %d refused the link", nth / self->stride - 1,
	       refusals);
}

TEST_F_TIMEOUT(scarce, the_module_loads_whole_or_not_at_all, TIME_LIMIT_S)
{
	int fd = module_open(), nth = 0, refusals = 0;
	struct netlink netlink;

	ASSERT_EQ(0, module_unload());
	expect_complaints(true);
	for (bool struck = true; struck;) {
		int err;

		nth += self->stride;
		arm(self->countdown, nth);
		err = module_load(fd);
		struck = disarm(self->countdown);
		refusals += !!err;
		ASSERT_EQ(err ? -ENOENT : 0, netlink_open_module(&netlink));
		netlink_close(&netlink);
		ASSERT_EQ(err ? -ENOENT : 0, module_unload());
	}
	ASSERT_EQ(0, module_load(fd));
	expect_complaints(false);
	EXPECT_GT(refusals, 0);
	TH_LOG("%d allocations were failed, and %d refused the module", nth / self->stride - 1,
	       refusals);
}

TEST_HARNESS_MAIN
