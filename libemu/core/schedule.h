/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A schedule says, for one operation, what the peers send to the real rank and after what. It is
 * two arrays of plain numbers, fit to cross netlink. Counts and strides keep it short however many
 * ranks there are. The key and the origin of time are given when it is started, so one schedule
 * serves every training step.
 */
#ifndef LIBEMU_CORE_SCHEDULE_H
#define LIBEMU_CORE_SCHEDULE_H

#include "libemu/core/frame.h"
#include "libemu/core/link.h"

#define EMU_MAX_PEERS (1u << 20)
#define EMU_MAX_INPUTS 256u
#define EMU_MAX_STEPS (1u << 20)
#define EMU_MAX_FRAMES (1u << 24) /* each way */
#define EMU_MAX_DELAY ((int64_t)1 << 52)
#define EMU_STEP_WAITS 2
#define EMU_MAX_PORTS 128u

/* Read the payload no faster than the link takes it, so that the sender really blocks. */
#define EMU_INPUT_HOLD 1u
/* A step will reflect the payload. */
#define EMU_INPUT_KEEP 2u

/* Frames that the real rank will send. Frame k goes to peer + k * peer_stride, round the group. */
struct emu_input {
	uint32_t peer;
	uint32_t peer_stride; /* 0 or 1 */
	uint32_t count;
	uint32_t type;
	uint32_t flags;
};

enum emu_edge {
	EMU_EDGE_NONE,
	EMU_EDGE_START, /* the real rank wrote the header */
	EMU_EDGE_END,	/* the last byte reached the peer, over the modelled link */
};

/* A step's frame k waits until delay_ns after an edge of the input's frame first + k * stride. */
struct emu_wait {
	uint32_t edge; /* enum emu_edge */
	uint32_t input;
	uint32_t first;
	int32_t stride; /* -1, 0 or 1 */
	int64_t delay_ns;
};

/* Take the length from the frame that waits[0] names. */
#define EMU_STEP_ECHO_LENGTH 1u
/* And its payload too, if it has been kept and no other frame has taken it. */
#define EMU_STEP_REFLECT 2u

/*
 * Frames that the peers send, by default with zeros. Frame k comes from peer + k * peer_stride. It
 * leaves at the latest of origin + at_ns, its waits, frame k - 1 and the step that it comes after.
 */
struct emu_step {
	uint32_t peer;
	int32_t peer_stride; /* -1, 0 or 1 */
	uint32_t count;
	uint32_t type;
	uint32_t flags;
	uint32_t after; /* 1 + the index of an earlier step, or 0 */
	int64_t length;
	int64_t at_ns;
	int64_t transit_ns; /* the least time under way: the peer's link is busy too */
	struct emu_wait waits[EMU_STEP_WAITS];
};

struct emu_schedule {
	uint32_t nr_peers; /* the size of the group */
	uint32_t nr_inputs, nr_steps;
	struct emu_input *inputs;
	struct emu_step *steps;

	/* A worse link elsewhere in the cluster, which the peers' payloads wait for. */
	int64_t detour_bits_per_s; /* its rate, or 0 */
	int64_t detour_ns;	   /* the latency that it adds */
	/*
	 * Schedules on one port share its time, as through one NIC. Its sockets keep the port and
	 * the link until another schedule names them. Neither counts in packet mode.
	 */
	uint32_t port;
	struct emu_link_settings link; /* with a rate of 0 for the engine's own */
};

/* NULL if an engine can safely run @schedule, or else what is wrong with it. */
const char *emu_schedule_fault(const struct emu_schedule *schedule);

#endif
