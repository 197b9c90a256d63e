// SPDX-License-Identifier: MIT
/* Things that happen to the kernel engine in mid-transfer. */
#include "kselftest_harness.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "selftests/kmod/rig.h"

#define PEER 1
#define ENDLESS ((int64_t)1 << 39)
#define MEMORY_LIMIT "/sys/module/trainemu/parameters/max_engine_mib"

FIXTURE(transfer)
{
	struct rig rig;
	int fd;
};

static void open_rig(struct rig *rig)
{
	rig_init(rig);
	rig->config.rate_bits_per_s = 20 * MBIT;
	rig->config.latency_ns = 50 * MS;
	rig_open(rig, true);
}

/* Leaves packets under way in both directions. */
static int begin_transfer(struct rig *rig)
{
	struct emu_step step = { .peer = PEER, .count = 1, .type = RIG_DATA, .length = ENDLESS };
	int fd = rig_attach(rig, PEER);

	MUST(!rig_start(rig, &(struct emu_schedule){
				     .nr_peers = RIG_PEERS, .nr_steps = 1, .steps = &step }));
	MUST(recv(fd, NULL, 100000, MSG_WAITALL | MSG_TRUNC) == 100000);
	MUST(!rig_send(fd, RIG_KEPT, NULL, 20000));
	return fd;
}

static bool nothing_is_left(void)
{
	return !rig_shell("for try in $(seq 100); do"
			  "  grep -qs trainemu /proc/net/dev /proc/net/route ||"
			  "  ! grep -qx 0 /sys/module/trainemu/refcnt || exit 0;"
			  "  sleep 0.1; "
			  "done; exit 1");
}

FIXTURE_SETUP(transfer)
{
	open_rig(&self->rig);
	self->fd = begin_transfer(&self->rig);
}

FIXTURE_TEARDOWN(transfer)
{
	rig_close(&self->rig);
	EXPECT_TRUE(nothing_is_left());
}

static int await_fault(struct rig *rig)
{
	MUST(!loop_run(&rig->loop));
	return rig->error;
}

TEST_F(transfer, the_device_is_deleted)
{
	ASSERT_EQ(0, rig_shell("ip link del %s", self->rig.engine->site.interface));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
	EXPECT_EQ(-ENETDOWN, await_fault(&self->rig));
	EXPECT_NE(NULL, strstr(self->rig.reason, "deleted"));
}

TEST_F(transfer, the_peers_side_is_set_down)
{
	ASSERT_EQ(0, rig_shell("nsenter --net=/proc/%d/fd/%d ip link set trainemu-p0 down",
			       getpid(), kernel_of(self->rig.engine)->nic.peers_namespace));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
	EXPECT_EQ(-ENETDOWN, await_fault(&self->rig));
}

static void lose_all(struct rig *rig)
{
	struct link_change change = { .values[LINK_LOSS] = "100%" };

	rig->config.loss_ppb = TRAINEMU_MAX_LOSS;
	MUST(!kernel_shape(rig->engine, &change, &rig->config, 0));
}

TEST_F(transfer, the_group_is_closed_while_all_is_lost)
{
	lose_all(&self->rig);
	self->rig.engine->ops->close(self->rig.engine, 0);
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
	EXPECT_EQ(1, self->rig.finished);
}

/* Stands for the races in which TCP does not take a reset. */
static void ignore_packets(int fd)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog program = { 1, &drop };

	MUST(!setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
}

TEST_F(transfer, the_group_is_closed_and_the_reset_is_not_taken)
{
	ignore_packets(self->fd);
	self->rig.engine->ops->close(self->rig.engine, 0);
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
}

TEST_F(transfer, the_engine_is_destroyed_and_the_reset_is_not_taken)
{
	ignore_packets(self->fd);
	rig_close(&self->rig);
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
	/* The error is reported once, and the next call must not wait either. */
	EXPECT_EQ(0, recv(self->fd, &(char){ 0 }, 1, MSG_DONTWAIT));
	EXPECT_EQ(-1, send(self->fd, "x", 1, MSG_DONTWAIT | MSG_NOSIGNAL));
	EXPECT_EQ(EPIPE, errno);
}

/* A NIC that is down has lost its route and kept its address, so TCP would take another way. */
TEST_F(transfer, the_device_is_set_down_and_the_reset_is_not_taken)
{
	ignore_packets(self->fd);
	ASSERT_EQ(0, rig_shell("ip link set %s down", self->rig.engine->site.interface));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
	ASSERT_EQ(0, rig_shell("grep lo: /proc/net/dev >/run/sent && ip route add default dev lo"));
	close(self->fd);
	EXPECT_EQ(0, rig_shell("sleep 1; grep lo: /proc/net/dev | cmp - /run/sent"));
	EXPECT_EQ(0, rig_shell("test -z \"$(ss -Ht state fin-wait-1)\""));
	EXPECT_EQ(0, rig_shell("ip route del default dev lo"));
}

TEST(the_group_is_closed_with_only_its_last_frame_under_way)
{
	struct emu_step step = { .peer = PEER, .count = 1, .type = RIG_DATA, .length = 100 };
	struct rig rig;
	int fd;

	open_rig(&rig);
	fd = rig_attach(&rig, PEER);
	ignore_packets(fd);
	ASSERT_EQ(0,
		  rig_start(&rig, &(struct emu_schedule){
					  .nr_peers = RIG_PEERS, .nr_steps = 1, .steps = &step }));
	ASSERT_EQ(0, loop_run(&rig.loop));
	ASSERT_EQ(1, rig.finished);
	rig.engine->ops->close(rig.engine, 0);
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(fd));
	rig_close(&rig);
}

TEST_F(transfer, a_peers_socket_is_reset)
{
	int far, fd = rig_connect(&self->rig, PEER + 1, &far), copy = dup(far);

	ASSERT_EQ(0, self->rig.engine->ops->attach(self->rig.engine, 0, PEER + 1, far));
	ASSERT_EQ(0, connect(copy, &(struct sockaddr){ AF_UNSPEC, "" }, sizeof(struct sockaddr)));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(fd));
	EXPECT_EQ(MIB / 4, recv(self->fd, NULL, MIB / 4, MSG_WAITALL | MSG_TRUNC));
}

/* After a lost byte the reset is out of sequence, so the real rank's TCP asks for another. */
TEST_F(transfer, a_peers_socket_is_reset_while_all_is_lost)
{
	int far, fd = rig_connect(&self->rig, PEER + 1, &far);

	lose_all(&self->rig);
	ASSERT_EQ(1, send(far, "", 1, 0));
	ASSERT_EQ(0, connect(far, &(struct sockaddr){ AF_UNSPEC, "" }, sizeof(struct sockaddr)));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(fd));
}

TEST_F(transfer, the_real_rank_resets_its_socket)
{
	struct emu_run_state state;

	close(self->fd);
	usleep(500000);
	ASSERT_EQ(0, self->rig.engine->ops->query(self->rig.engine, 0, 1, &state));
	EXPECT_EQ(0, self->rig.error);
}

TEST_F(transfer, the_real_rank_sends_urgent_data)
{
	ASSERT_EQ(3, send(self->fd, "abc", 3, MSG_OOB));
	EXPECT_EQ(-EPROTO, await_fault(&self->rig));
	EXPECT_EQ(-ECONNRESET, rig_read_to_the_end(self->fd));
}

TEST_F(transfer, rmmod_is_refused)
{
	EXPECT_NE(0, rig_shell("rmmod trainemu 2>/dev/null"));
	EXPECT_EQ(MIB / 4, recv(self->fd, NULL, MIB / 4, MSG_WAITALL | MSG_TRUNC));
}

/* Returns how the real rank's socket ends. */
static int kill_a_daemon(bool in_own_namespace)
{
	int channel[2], fd = -1, err;
	struct rig rig;
	pid_t daemon;

	MUST(!socketpair(AF_UNIX, SOCK_DGRAM, 0, channel));
	daemon = fork();
	if (!daemon) {
		MUST(!in_own_namespace || !unshare(CLONE_NEWNET));
		open_rig(&rig);
		fd = begin_transfer(&rig);
		rig_pass_descriptor(channel[0], &fd, true);
		pause();
	}
	rig_pass_descriptor(channel[1], &fd, false);
	MUST(!kill(daemon, SIGKILL) && waitpid(daemon, NULL, 0) == daemon);
	err = rig_read_to_the_end(fd);
	close(fd);
	return err;
}

TEST(the_daemon_is_killed)
{
	EXPECT_EQ(-ECONNRESET, kill_a_daemon(false));
	EXPECT_TRUE(nothing_is_left());
}

TEST(both_namespaces_are_destroyed)
{
	EXPECT_EQ(-ECONNRESET, kill_a_daemon(true));
	EXPECT_TRUE(nothing_is_left());
}

TEST(rmmod_takes_a_link_with_packets_under_way)
{
	struct wire wire;
	int far, near;

	wire_open(&wire, 1);
	wire_set(&wire, TRAINEMU_A_LATENCY, TRAINEMU_MAX_LATENCY);
	near = wire_pair(&wire, wire_peer(&wire, 0), &far);
	ASSERT_EQ(1, send(near, "", 1, 0));
	ASSERT_EQ(0, rig_shell("rmmod trainemu && insmod \"$TRAINEMU_MODULE\""));
	EXPECT_TRUE(nothing_is_left());
	wire_close(&wire);
}

static void open_small_rig(struct rig *rig)
{
	MUST(!rig_shell("echo 2 >" MEMORY_LIMIT));
	rig_init(rig);
	rig_open(rig, true);
	MUST(!rig_shell("echo 256 >" MEMORY_LIMIT));
}

TEST(a_schedule_cannot_pass_the_limit_on_memory)
{
	struct emu_input input = { .count = EMU_MAX_FRAMES, .type = RIG_DATA };
	struct emu_step step = { .count = EMU_MAX_FRAMES, .type = RIG_DATA };
	struct rig rig;

	open_small_rig(&rig);
	EXPECT_EQ(-ENOMEM, rig_start(&rig, &(struct emu_schedule){ .nr_peers = RIG_PEERS,
								   .nr_inputs = 1,
								   .inputs = &input }));
	EXPECT_NE(NULL, strstr(rig.engine->reason, "max_engine_mib"));
	ASSERT_EQ(0,
		  rig_start(&rig, &(struct emu_schedule){
					  .nr_peers = RIG_PEERS, .nr_steps = 1, .steps = &step }));
	EXPECT_EQ(-ENOMEM, await_fault(&rig));
	rig_close(&rig);
}

TEST(a_worker_that_never_catches_up_can_be_ended)
{
	struct emu_step step = {
		.count = 1000, .type = RIG_DATA, .length = EMU_MAX_LENGTH, .at_ns = -EMU_MAX_DELAY
	};
	struct rig rig;

	rig_init(&rig);
	rig.config.mode = EMU_LINK_MODE_MESSAGE;
	rig_open(&rig, true);
	ASSERT_EQ(0,
		  rig_start(&rig, &(struct emu_schedule){
					  .nr_peers = RIG_PEERS, .nr_steps = 1, .steps = &step }));
	usleep(200000);
	rig_close(&rig);
	EXPECT_TRUE(nothing_is_left());
}

TEST(a_real_ranks_frames_cannot_pass_the_limit_on_memory)
{
	struct rig rig;

	open_small_rig(&rig);
	EXPECT_NE(0, rig_send(rig_attach(&rig, PEER), RIG_KEPT, NULL, 256 * MIB));
	EXPECT_EQ(-ENOMEM, await_fault(&rig));
	rig_close(&rig);
}

/* What comes back is the sender's own pages, so it shows a change made after it was reflected. */
TEST(reflection_does_not_copy)
{
	struct emu_input input = { PEER, 0, 1, RIG_KEPT, EMU_INPUT_KEEP };
	struct emu_step step = { .peer = PEER,
				 .count = 1,
				 .type = RIG_DATA,
				 .flags = EMU_STEP_ECHO_LENGTH | EMU_STEP_REFLECT,
				 .waits[0].edge = EMU_EDGE_END };
	static char changed[8192], received[sizeof(changed)];
	int file = memfd_create("payload", 0), fd;
	uint8_t bytes[RIG_HEADER];
	struct emu_header header = { RIG_KEPT, RIG_KEY, sizeof(changed) };
	struct rig rig;

	rig_init(&rig);
	rig_open(&rig, true);
	fd = rig_attach(&rig, PEER);
	ASSERT_EQ(0, rig_start(&rig, &(struct emu_schedule){ .nr_peers = RIG_PEERS,
							     .nr_inputs = 1,
							     .nr_steps = 1,
							     .inputs = &input,
							     .steps = &step }));
	ASSERT_EQ(sizeof(changed), pwrite(file, changed, sizeof(changed), 0));
	emu_header_encode(&rig_format, &header, bytes);
	ASSERT_EQ(RIG_HEADER, send(fd, bytes, RIG_HEADER, 0));
	ASSERT_EQ(sizeof(changed), sendfile(fd, file, NULL, sizeof(changed)));
	ASSERT_EQ(0, await_fault(&rig));

	memset(changed, 'x', sizeof(changed));
	ASSERT_EQ(sizeof(changed), pwrite(file, changed, sizeof(changed), 0));
	ASSERT_EQ(0, rig_receive(fd, &header, received));
	EXPECT_EQ(0, memcmp(changed, received, sizeof(changed)));
	rig_close(&rig);
}

TEST_HARNESS_MAIN
