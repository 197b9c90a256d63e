/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The link model. Each direction of a node's link is a token bucket that serves offloaded packets
 * first come, first served. A flow keeps only two packets there, as TCP Small Queues does, so flows
 * share the link evenly, and a control message waits behind its own flow but little of the others.
 */
#ifndef LIBEMU_CORE_LINK_H
#define LIBEMU_CORE_LINK_H

#include "libemu/core/list.h"
#include "libemu/core/timeline.h"
#include "libemu/core/window.h"

#define EMU_FLOW_PACKETS 2

struct emu_link_settings {
	int64_t rate_bits_per_s;
	int64_t latency_ns;
	int64_t burst_bytes;
	int64_t mss;	      /* the payload of one frame on the cable */
	int64_t overhead;     /* the rest of that frame, and the size of an ACK */
	int64_t window_bytes; /* the most that TCP has under way; 0 if it has no window at all */
	bool slow_start;
};

/* What follows from the settings. All nodes share one. */
struct emu_link_model {
	struct emu_link_settings settings;
	int64_t byte_ns, byte_fraction;
	int64_t burst_ns;
	struct emu_window_model window;
	int64_t offload; /* the payload of a packet */
	int64_t quantum; /* served at a time: a packet, or more if they are too many */
};

/* When each direction will have served all that it has accepted. */
struct emu_link {
	int64_t egress, ingress;
	int64_t bulk;	  /* @ingress after its last full packet from a peer */
	int64_t trickle;  /* the time that short ones have taken since */
	int64_t trickled; /* when it was given the last of those */
};

struct emu_message {
	struct emu_event event; /* the owner's again, from arrived() on */
	struct emu_list node;
	struct emu_flow *flow;
	int64_t left; /* bytes that the link has yet to accept */
	int64_t tail; /* bytes in the last packet */
	void (*arrived)(struct emu_message *message, int64_t time);
};

struct emu_packet {
	struct emu_event event;
	struct emu_flow *flow;
};

/* One direction of a connection. */
struct emu_flow {
	struct emu_timeline *timeline;
	const struct emu_link_model *model;
	/* An engine models the real rank's end only; the other is NULL. */
	struct emu_link *from, *to;
	const struct emu_link_model *to_model; /* if it has both, and @to has a rate of its own */
	struct emu_list queue;
	struct emu_packet packets[EMU_FLOW_PACKETS];
	struct emu_window window;
	struct emu_event reopen; /* pending while the window holds the next packet back */
	bool admitted;		 /* the window has counted that packet */
	struct emu_event reminder;
};

/* Returns 0, or -EINVAL for settings out of range. */
int emu_link_model_init(struct emu_link_model *model, const struct emu_link_settings *settings);

/* How long @bytes of payload occupy a link, framing included. */
int64_t emu_link_time(const struct emu_link_model *model, int64_t bytes);

/* How long the busier direction is occupied, with the ACKs for the other. */
int64_t emu_link_duplex_time(const struct emu_link_model *model, int64_t sent, int64_t received);

void emu_link_init(struct emu_link *link);

void emu_flow_init(struct emu_flow *flow, struct emu_timeline *timeline,
		   const struct emu_link_model *model, struct emu_link *from, struct emu_link *to);

/* The owner has set message->arrived, which is called with the time of the last byte. */
void emu_flow_send(struct emu_flow *flow, struct emu_message *message, int64_t bytes, int64_t time);

/* Bytes that have not left the sender, to the nearest packet. */
int64_t emu_flow_backlog(const struct emu_flow *flow);

/* To give up on a flow, cancel it and each message that has not arrived. */
void emu_flow_cancel(struct emu_flow *flow);
void emu_message_cancel(struct emu_message *message);

#endif
