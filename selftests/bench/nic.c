// SPDX-License-Identifier: MIT
/* The virtual NIC's rate, delay and cost, beside those of veth with netem. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "selftests/bench/meter.h"

#define VETH_PEER (10u << 24 | 99 << 16 | 2)
#define FLOW_LATENCY (50 * US)
#define WARM_UP (300 * MS)
#define PINGS 51

struct path {
	const char *name;
	struct wire wire;
	uint32_t address;
	bool netem;
};

struct flow {
	double bits_per_s, instructions_per_byte;
};

static int among_peers(const struct wire *wire, const char *command)
{
	return rig_shell("nsenter --net=/proc/%d/fd/%d sh -c '%s'", getpid(),
			 wire->nic.peers_namespace, command);
}

/* Each peer gets a latency of its own, below the link's. */
static void open_path(struct path *path, const char *name, uint32_t peers)
{
	*path = (struct path){ .name = name, .netem = !peers };
	wire_open(&path->wire, peers ?: 1);
	path->address = peers ? wire_peer(&path->wire, peers - 1) : VETH_PEER;
	for (uint32_t peer = 0; peer + 1 < peers; peer++) {
		struct nl_msg *message = wire_command(&path->wire, TRAINEMU_CMD_PEER_SET);

		nla_put_u32(message, TRAINEMU_A_ADDRESS, htonl(wire_peer(&path->wire, peer)));
		nla_put_u64(message, TRAINEMU_A_LATENCY, peer);
		MUST(!netlink_request(&path->wire.netlink, message, NULL, NULL));
	}
	if (peers)
		return;
	MUST(!rig_shell("ip link add near type veth peer name far netns /proc/%d/fd/%d && "
			"ip address add 10.99.0.1/24 dev near && ip link set near up",
			getpid(), path->wire.nic.peers_namespace));
	MUST(!among_peers(&path->wire,
			  "ip address add 10.99.0.2/24 dev far && ip link set far up"));
}

static void shape(struct path *path, int64_t rate, int64_t latency)
{
	char settings[128], command[256];

	if (!path->netem) {
		wire_set(&path->wire, TRAINEMU_A_TX_RATE, rate);
		wire_set(&path->wire, TRAINEMU_A_RX_RATE, rate);
		wire_set(&path->wire, TRAINEMU_A_LATENCY, latency);
		return;
	}
	snprintf(settings, sizeof(settings),
		 "root netem limit 100000 rate %" PRId64 "bit delay %" PRId64 "us", rate,
		 latency / US);
	snprintf(command, sizeof(command), "tc qdisc replace dev far %s", settings);
	MUST(!rig_shell("tc qdisc replace dev near %s", settings) &&
	     !among_peers(&path->wire, command));
}

static void *flood(void *fd)
{
	int file = memfd_create("flood", 0);

	MUST(!fallocate(file, 0, 0, 4 * MIB));
	while (sendfile(*(int *)fd, file, &(off_t){ 0 }, 4 * MIB) > 0)
		continue;
	close(file);
	return NULL;
}

/* Returns at the arrival of a packet, so that a span between two calls has whole packets. */
static int64_t discard_for(int fd, int64_t time)
{
	int64_t end = now_ns() + time, bytes = 0;

	while (now_ns() < end) {
		ssize_t length = recv(fd, NULL, 64 * MIB, MSG_TRUNC);

		MUST(length > 0);
		bytes += length;
	}
	return bytes;
}

static struct flow measure_flow(struct path *path, int64_t rate, int64_t latency)
{
	int64_t span = rate && rate < 2 * GBIT ? 2000 * MS : 500 * MS, bytes, start, instructions;
	struct flow flow;
	pthread_t sender;
	int near, far;

	shape(path, rate, latency);
	near = wire_connect(&path->wire, path->address, &far);
	MUST(!setsockopt(near, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno")));
	MUST(!pthread_create(&sender, NULL, flood, &near));
	discard_for(far, WARM_UP);
	instructions = meter_instructions();
	bytes = discard_for(far, WARM_UP / 10);
	start = now_ns();
	span = discard_for(far, span);
	flow.bits_per_s = 8e9 * span / (now_ns() - start);
	flow.instructions_per_byte = (double)(meter_instructions() - instructions) / (bytes + span);
	close(far);
	MUST(!pthread_join(sender, NULL));
	close(near);
	usleep(500000);
	return flow;
}

/* From the sender's call to the receiving device's stamp. */
static int64_t measure_delay(struct path *path, int64_t latency)
{
	int64_t times[PINGS];
	int near, far;
	char byte = 0;

	shape(path, 0, latency);
	near = wire_pair(&path->wire, path->address, &far);
	meter_stamp(far);
	for (int i = 0; i < PINGS; i++) {
		struct timespec sent;

		clock_gettime(CLOCK_REALTIME, &sent);
		MUST(send(near, &byte, 1, 0) == 1);
		times[i] = meter_receive(far, &byte, 1) - sent.tv_sec * NS_PER_S - sent.tv_nsec;
	}
	close(near);
	close(far);
	return meter_median(times, PINGS);
}

static void measure_cost(struct path *path)
{
	static const int64_t latencies[] = { FLOW_LATENCY, MS };

	for (size_t i = 0; i < sizeof(latencies) / sizeof(latencies[0]); i++)
		meter_report(measure_flow(path, GBIT, latencies[i]).instructions_per_byte,
			     "cost/%" PRId64 "/%s", latencies[i], path->name);
}

static void measure_accuracy(struct path *path, int64_t top_rate)
{
	static const int64_t delays[] = { 5 * US, 50 * US, MS, 10 * MS, 100 * MS };
	const int64_t rates[] = { 100 * MBIT, GBIT, 2500 * MBIT, 5 * GBIT, top_rate };
	int64_t undelayed = measure_delay(path, 0);

	for (size_t i = 0; i < sizeof(delays) / sizeof(delays[0]); i++)
		meter_report(measure_delay(path, delays[i]) - undelayed, "delay/%" PRId64 "/%s",
			     delays[i], path->name);
	for (size_t i = 0; i < sizeof(rates) / sizeof(rates[0]); i++)
		meter_report(measure_flow(path, rates[i], FLOW_LATENCY).bits_per_s,
			     "rate/%" PRId64 "/%s", rates[i], path->name);
}

int main(void)
{
	struct path one, many, netem;
	double ceiling;
	int64_t top_rate;

	signal(SIGPIPE, SIG_IGN);
	open_path(&one, "1", 1);
	open_path(&many, "16384", 16384);
	open_path(&netem, "netem", 0);
	ceiling = measure_flow(&one, 100 * GBIT, FLOW_LATENCY).bits_per_s;
	top_rate = (int64_t)(0.9 * ceiling / (100 * MBIT)) * 100 * MBIT;
	meter_report(ceiling, "ceiling/0/1");
	meter_report(measure_flow(&netem, 100 * GBIT, FLOW_LATENCY).bits_per_s, "ceiling/0/netem");
	measure_accuracy(&one, top_rate);
	measure_accuracy(&netem, top_rate);
	measure_cost(&one);
	measure_cost(&many);
	measure_cost(&netem);
	wire_close(&one.wire);
	wire_close(&many.wire);
	wire_close(&netem.wire);
	return 0;
}
