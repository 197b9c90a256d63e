// SPDX-License-Identifier: MIT
/* What the two engines cost, in message mode and each on its own device, with no thinning. */
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/ip.h>
#include <sched.h>

#include "selftests/bench/meter.h"

#define FRAMES 128
#define PINGS 1001
#define TCP_IP_HEADERS 52

struct work {
	const char *name;
	uint32_t type;		/* of the real rank's frames */
	int64_t sent, returned; /* bytes in each */
};

/* The peer answers each of @count frames. */
static int begin(struct rig *rig, bool kernel, int64_t rate, const struct work *work,
		 uint32_t count)
{
	bool reflects = work->type == RIG_KEPT;
	struct emu_input input = { 0, 0, count, work->type, reflects ? EMU_INPUT_KEEP : 0 };
	struct emu_step step = { .count = count,
				 .type = RIG_DATA,
				 .flags = reflects ? EMU_STEP_ECHO_LENGTH | EMU_STEP_REFLECT : 0,
				 .length = work->returned,
				 .waits[0] = { .edge = EMU_EDGE_END, .stride = 1 } };
	int fd;

	rig_init(rig);
	rig->config.mode = EMU_LINK_MODE_MESSAGE;
	rig->config.rate_bits_per_s = rate;
	rig->config.latency_ns = 0;
	rig_open(rig, kernel);
	fd = rig_attach(rig, 0);
	MUST(!rig_start(rig, &(struct emu_schedule){ .nr_peers = RIG_PEERS,
						     .nr_inputs = 1,
						     .nr_steps = 1,
						     .inputs = &input,
						     .steps = &step }));
	rig_play(rig);
	return fd;
}

static void end(struct rig *rig, int fd)
{
	rig_wait(rig);
	MUST(rig->stats.complete);
	rig_close(rig);
	close(fd);
}

/* With the real rank's own sending and receiving, which is the same for both. */
static double cost_per_byte(bool kernel, const struct work *work)
{
	struct emu_header header;
	struct rig rig;
	int fd = begin(&rig, kernel, GBIT, work, FRAMES);
	int64_t instructions = meter_instructions();

	for (int i = 0; i < FRAMES; i++)
		MUST(!rig_send(fd, work->type, NULL, work->sent) &&
		     !rig_receive(fd, &header, NULL));
	instructions = meter_instructions() - instructions;
	end(&rig, fd);
	return (double)instructions / (FRAMES * (work->sent + work->returned));
}

/* Sees what the peers' device receives and sends. */
static int open_tap(struct rig *rig, bool kernel)
{
	const struct nic *nic = &kernel_of(rig->engine)->nic;
	struct sockaddr_ll device = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL) };
	int tap;

	MUST(!kernel || !setns(nic->peers_namespace, CLONE_NEWNET));
	tap = socket(AF_PACKET, SOCK_DGRAM, 0);
	device.sll_ifindex = (int)if_nametoindex(kernel ? TRAINEMU_KIND "-p0" : "lo");
	MUST(!kernel || !setns(nic->own_namespace, CLONE_NEWNET));
	MUST(!bind(tap, (void *)&device, sizeof(device)));
	meter_stamp(tap);
	return tap;
}

/* When the next frame from @source was received by the peers, or sent by them. */
static int64_t tapped_at(int tap, uint32_t source, bool outgoing)
{
	for (;;) {
		struct sockaddr_ll from = {};
		struct iphdr ip = {};
		ssize_t length = recvfrom(tap, &ip, sizeof(ip), MSG_PEEK | MSG_TRUNC, (void *)&from,
					  &(socklen_t){ sizeof(from) });
		int64_t time = meter_receive(tap, &ip, sizeof(ip));

		if (length == TCP_IP_HEADERS + RIG_HEADER && ntohl(ip.saddr) == source &&
		    (from.sll_pkttype == PACKET_OUTGOING) == outgoing)
			return time;
	}
}

/* From the peers' device receiving a bare header to its taking the answer. */
static void measure_turn_around(bool kernel, const char *name)
{
	static const struct work ping = { .type = RIG_DATA };
	static int64_t turns[PINGS], trips[PINGS];
	char answer[RIG_HEADER];
	struct rig rig;
	int fd = begin(&rig, kernel, 100000 * GBIT, &ping, PINGS);

	int tap = open_tap(&rig, kernel);

	for (int i = 0; i < PINGS; i++) {
		int64_t start = now_ns();

		MUST(!rig_send(fd, RIG_DATA, NULL, 0));
		MUST(recv(fd, answer, sizeof(answer), 0) == sizeof(answer));
		trips[i] = now_ns() - start;
		start = tapped_at(tap, rig.engine->site.real_address, false);
		turns[i] = tapped_at(tap, engine_peer_address(rig.engine, 0), true) - start;
		usleep(200);
	}
	close(tap);
	end(&rig, fd);
	meter_report(meter_median(turns, PINGS), "turn/around/%s", name);
	meter_report(meter_median(trips, PINGS), "turn/trip/%s", name);
}

int main(void)
{
	static const struct work works[] = {
		{ "sink", RIG_DATA, MIB, 0 },
		{ "source", RIG_DATA, 0, MIB },
		{ "reflect", RIG_KEPT, MIB, MIB },
	};

	for (int kernel = 0; kernel <= 1; kernel++) {
		const char *name = kernel ? "kernel" : "user";

		for (size_t i = 0; i < sizeof(works) / sizeof(works[0]); i++)
			meter_report(cost_per_byte(kernel, &works[i]), "bulk/%s/%s", works[i].name,
				     name);
		measure_turn_around(kernel, name);
	}
	return 0;
}
