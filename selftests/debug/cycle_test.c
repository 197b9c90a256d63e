// SPDX-License-Identifier: MIT
/*
 * Load, traffic, teardown in mid-transfer and unload, CYCLES times from FIRST_CYCLE. This process
 * is the real rank, and a child the daemon. Each of them ends the transfer in its own way, after a
 * delay of its own. A cycle's number decides all of that.
 */
#include "kselftest_harness.h"

#include <netlink/route/link.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "selftests/debug/module.h"

#define ENDLESS ((int64_t)1 << 39)
#define ECHO_BYTES 20000
#define MAX_DELAY_US 40000
#define UNLOAD_TRIES 6000
#define UNLOAD_POLL_US 10000
#define TIME_LIMIT_S 14400
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* What the real rank does with each peer. */
enum {
	RECEIVES,
	SENDS,
	ECHOES,
	STREAMS
};

struct stream {
	pthread_t thread;
	int fd, end;
};

struct cycle {
	unsigned short random[3];
	const struct ending *daemons, *ranks;
	int daemons_delay_us, ranks_delay_us;
	bool lossy;

	struct rig rig;
	int far; /* the daemon's copy of a socket that the engine has */
	pid_t daemon;
	int channel[2];
	char nic[IF_NAMESIZE];
	struct stream streams[STREAMS];
};

struct ending {
	const char *name;
	void (*apply)(struct cycle *cycle);
};

static int draw(struct cycle *cycle, int ceiling)
{
	return (int)(nrand48(cycle->random) % ceiling);
}

/* These three may find that the other side was first. */
static void reset(int fd)
{
	(void)!connect(fd, &(struct sockaddr){ AF_UNSPEC, "" }, sizeof(struct sockaddr));
}

static void set_down(const char *name)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq request = {};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	MUST(!ioctl(fd, SIOCSIFFLAGS, &request) || errno == ENODEV);
	close(fd);
}

static void delete_nic(struct cycle *cycle)
{
	struct rtnl_link *link = rtnl_link_alloc();
	struct nl_msg *message;
	struct netlink routes;
	int err;

	rtnl_link_set_name(link, cycle->nic);
	MUST(!netlink_open(&routes, NETLINK_ROUTE));
	MUST(!rtnl_link_build_delete_request(link, &message));
	err = netlink_request(&routes, message, NULL, NULL);
	MUST(!err || err == -ENODEV);
	netlink_close(&routes);
	rtnl_link_put(link);
}

static void set_nic_down(struct cycle *cycle)
{
	set_down(cycle->nic);
}

static void set_peers_down(struct cycle *cycle)
{
	MUST(!setns(kernel_of(cycle->rig.engine)->nic.peers_namespace, CLONE_NEWNET));
	set_down("trainemu-p0");
}

static void destroy_engine(struct cycle *cycle)
{
	rig_close(&cycle->rig);
}

static void close_group(struct cycle *cycle)
{
	cycle->rig.engine->ops->close(cycle->rig.engine, 0);
}

static void reset_peer(struct cycle *cycle)
{
	reset(cycle->far);
}

static void replace_settings(struct cycle *cycle)
{
	struct engine *engine = cycle->rig.engine;

	engine->ops->unload(engine, 0);
	for (int i = 0; i < 4; i++) {
		cycle->rig.config.rate_bits_per_s = (1 + draw(cycle, 50)) * MBIT;
		kernel_shape_all(kernel_of(engine), &cycle->rig.config);
	}
}

static void kill_daemon(struct cycle *cycle)
{
	MUST(!kill(cycle->daemon, SIGKILL));
}

static void reset_streams(struct cycle *cycle)
{
	for (int peer = 0; peer < STREAMS; peer++)
		reset(cycle->streams[peer].fd);
}

static void send_urgent_data(struct cycle *cycle)
{
	send(cycle->streams[RECEIVES].fd, "abc", 3, MSG_OOB | MSG_NOSIGNAL);
}

/* This succeeds as soon as the engine has gone, and then takes the link from under the daemon. */
static void unload_early(struct cycle *cycle)
{
	(void)cycle;
	for (int tries = 0; tries < 50 && module_unload(); tries++)
		usleep(1000);
}

/* Their numbers have no common factor, so the cycles go through every pair. */
static const struct ending daemons_endings[] = {
	{ "destroys its engine", destroy_engine },
	{ "closes the group", close_group },
	{ "deletes the NIC", delete_nic },
	{ "sets the NIC down", set_nic_down },
	{ "sets the peers' side down", set_peers_down },
	{ "resets a peer's socket", reset_peer },
	{ "replaces the link's settings", replace_settings },
};

static const struct ending ranks_endings[] = {
	{ "kills the daemon", kill_daemon },	 { "deletes the NIC", delete_nic },
	{ "resets its sockets", reset_streams }, { "sends urgent data", send_urgent_data },
	{ "unloads the module", unload_early },
};

static void plan(struct cycle *cycle, int number)
{
	struct emu_config *config = &cycle->rig.config;

	*cycle = (struct cycle){ .random = { 1, number, number >> 16 } };
	cycle->daemons = &daemons_endings[number % COUNT(daemons_endings)];
	cycle->ranks = &ranks_endings[number % COUNT(ranks_endings)];
	cycle->daemons_delay_us = draw(cycle, MAX_DELAY_US);
	cycle->ranks_delay_us = draw(cycle, MAX_DELAY_US);
	rig_init(&cycle->rig);
	config->mode = draw(cycle, 3) ? EMU_LINK_MODE_PACKET : EMU_LINK_MODE_MESSAGE;
	config->rate_bits_per_s = draw(cycle, 4) ? 20 * MBIT : GBIT;
	config->latency_ns = draw(cycle, 5000) * US;
	cycle->lossy = config->mode == EMU_LINK_MODE_PACKET && draw(cycle, 2);
}

static void start_run(struct rig *rig)
{
	struct emu_input inputs[] = {
		{ SENDS, 0, 1, RIG_DATA, EMU_INPUT_HOLD },
		{ ECHOES, 0, 1000, RIG_KEPT, EMU_INPUT_KEEP },
	};
	struct emu_step steps[] = {
		{ .peer = RECEIVES, .count = 1, .type = RIG_DATA, .length = ENDLESS },
		{ .peer = ECHOES,
		  .count = 1000,
		  .type = RIG_DATA,
		  .flags = EMU_STEP_ECHO_LENGTH | EMU_STEP_REFLECT,
		  .waits[0] = { .edge = EMU_EDGE_END, .input = 1, .stride = 1 } },
	};

	MUST(!rig_start(rig, &(struct emu_schedule){ RIG_PEERS, COUNT(inputs), COUNT(steps), inputs,
						     steps, .port = 0 }));
}

static void lose_packets(struct rig *rig)
{
	struct link_change change = { .values[LINK_LOSS] = "10%" };

	rig->config.loss_ppb = TRAINEMU_MAX_LOSS / 10;
	MUST(!kernel_shape(rig->engine, &change, &rig->config, 0));
}

__attribute__((noreturn)) static void be_daemon(struct cycle *cycle)
{
	struct rig *rig = &cycle->rig;
	int channel = cycle->channel[1];

	MUST(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	rig_open(rig, true);
	for (int peer = 0; peer < STREAMS; peer++) {
		int far, fd = rig_connect(rig, peer, &far);

		if (peer == RECEIVES)
			cycle->far = dup(far);
		MUST(!rig->engine->ops->attach(rig->engine, 0, peer, far));
		rig_pass_descriptor(channel, &fd, true);
		close(fd);
	}
	start_run(rig);
	memcpy(cycle->nic, rig->engine->site.interface, sizeof(cycle->nic));
	MUST(write(channel, cycle->nic, sizeof(cycle->nic)) > 0 &&
	     read(channel, &(char){ 0 }, 1) > 0);
	if (cycle->lossy)
		lose_packets(rig);
	MUST(write(channel, "", 1) > 0);

	usleep(cycle->daemons_delay_us);
	cycle->daemons->apply(cycle);
	MUST(write(channel, "", 1) > 0);
	for (;;)
		pause();
}

static int echo(int fd)
{
	struct emu_header header;

	return rig_send(fd, RIG_KEPT, NULL, ECHO_BYTES) ?: rig_receive(fd, &header, NULL);
}

static void *keep_receiving(void *context)
{
	struct stream *stream = context;

	stream->end = rig_read_to_the_end(stream->fd);
	return NULL;
}

static void *keep_sending(void *context)
{
	struct stream *stream = context;

	stream->end = rig_send(stream->fd, RIG_DATA, NULL, ENDLESS);
	return NULL;
}

static void *keep_echoing(void *context)
{
	struct stream *stream = context;

	while (!(stream->end = echo(stream->fd)))
		continue;
	return NULL;
}

/* Returns when bytes have crossed both ways, and more are under way. */
static void begin_transfer(struct cycle *cycle)
{
	static void *(*const work[])(void *) = { keep_receiving, keep_sending, keep_echoing };
	struct stream *streams = cycle->streams;
	int channel;

	MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, cycle->channel));
	cycle->daemon = fork();
	if (!cycle->daemon)
		be_daemon(cycle);
	MUST(cycle->daemon > 0 && !close(cycle->channel[1]));
	channel = cycle->channel[0];
	for (int peer = 0; peer < STREAMS; peer++)
		rig_pass_descriptor(channel, &streams[peer].fd, false);
	MUST(read(channel, cycle->nic, sizeof(cycle->nic)) > 0);
	MUST(recv(streams[RECEIVES].fd, NULL, ECHO_BYTES, MSG_WAITALL | MSG_TRUNC) == ECHO_BYTES);
	MUST(!echo(streams[ECHOES].fd));
	for (int peer = 0; peer < STREAMS; peer++)
		MUST(!pthread_create(&streams[peer].thread, NULL, work[peer], &streams[peer]));
	MUST(write(channel, "", 1) > 0 && read(channel, &(char){ 0 }, 1) > 0);
}

static void end_transfer(struct cycle *cycle)
{
	int status;

	usleep(cycle->ranks_delay_us);
	cycle->ranks->apply(cycle);
	/* Until the daemon has done its part, or is dead. */
	(void)!read(cycle->channel[0], &(char){ 0 }, 1);
	kill_daemon(cycle);
	MUST(waitpid(cycle->daemon, &status, 0) > 0 && WTERMSIG(status) == SIGKILL);
	close(cycle->channel[0]);
}

/* A socket that is told nothing gives up with EAGAIN. Returns a bit for each of those. */
static int untold_streams(struct cycle *cycle)
{
	int untold = 0;

	for (int peer = 0; peer < STREAMS; peer++) {
		MUST(!pthread_join(cycle->streams[peer].thread, NULL));
		untold |= (cycle->streams[peer].end == -EAGAIN) << peer;
		close(cycle->streams[peer].fd);
	}
	return untold;
}

static bool unloads(void)
{
	for (int tries = 0; tries < UNLOAD_TRIES; tries++) {
		int err = module_unload();

		if (!err || err == -ENOENT)
			return true;
		usleep(UNLOAD_POLL_US);
	}
	return false;
}

FIXTURE(module)
{
	int fd;
};

FIXTURE_SETUP(module)
{
	self->fd = module_open();
	ASSERT_TRUE(unloads());
}

FIXTURE_TEARDOWN(module)
{
	module_load(self->fd);
}

TEST_F_TIMEOUT(module, every_teardown_tells_the_real_rank_and_lets_it_unload, TIME_LIMIT_S)
{
	int first = rig_number_from("FIRST_CYCLE", 0), count = rig_number_from("CYCLES", 1000);
	static struct cycle cycle;

	ASSERT_GT(count, 0);
	for (int number = first; number < first + count; number++) {
		plan(&cycle, number);
		ASSERT_EQ(0, module_load(self->fd));
		begin_transfer(&cycle);
		end_transfer(&cycle);
		EXPECT_EQ(0, untold_streams(&cycle))
		TH_LOG("in cycle %d%s, the daemon %s and the real rank %s", number,
		       cycle.lossy ? ", with loss" : "", cycle.daemons->name, cycle.ranks->name);
		ASSERT_TRUE(unloads());
		ASSERT_EQ(0, if_nametoindex(cycle.nic));
		TH_LOG("cycle %d is over", number);
	}
}

TEST_HARNESS_MAIN
