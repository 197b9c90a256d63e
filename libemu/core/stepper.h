/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Steps through schedules, and keeps the real rank's link live. An engine adds sockets and a clock:
 * it feeds in what the real rank wrote, runs the timeline, and writes out what has fallen due.
 * Nothing here locks; the engine calls from one thread at a time.
 */
#ifndef LIBEMU_CORE_STEPPER_H
#define LIBEMU_CORE_STEPPER_H

#include "libemu/core/budget.h"
#include "libemu/core/link.h"
#include "libemu/core/schedule.h"

struct emu_group;  /* the sockets between the real rank and the peers of one group */
struct emu_socket; /* one of them */
struct emu_script; /* a schedule that has been validated and copied */

/* The window of a socket that is held back: small, so that the sender soon blocks. */
#define EMU_HELD_WINDOW (128 * 1024)
/* No socket keeps an engine for longer than this many bytes take. */
#define EMU_TURN_BYTES (1 << 20)

/* Where link time is charged. */
enum emu_mode {
	EMU_MODE_MESSAGE, /* here, on the modelled link */
	EMU_MODE_PACKET,  /* by a NIC between the sockets; frames are written when they leave */
};

struct emu_run_stats {
	int64_t sent, received; /* bytes from and to the real rank */
	int64_t end;		/* of the last frame */
	int64_t late_ns;	/* in which a frame was overdue, and could have been acted on */
	int64_t stall_ns;	/* summed over frames: the socket was slower than the link */
	int64_t turn_ns, turns; /* the real rank's time from a frame to its next: sum and count */
	bool complete;		/* false if the group closed first */
};

/* What a run is held up by. */
struct emu_run_state {
	bool awaits_real_rank; /* otherwise it awaits the link, or a peer's time to send */
	uint32_t peer, type;   /* of the first frame that the real rank has yet to send */
	int64_t frames_left;
};

/* Called from within the stepper's functions, which they must not call back into. */
struct emu_stepper_ops {
	/* The socket has more to write, or may be read further. */
	void (*wake)(void *socket_owner);
	void (*finished)(void *owner, uint64_t cookie, const struct emu_run_stats *stats);
	/* Frees what the engine stored through emu_socket_kept(). */
	void (*discard)(void *payload);
};

/* A real node's NIC, or a real rank's way into its node. */
struct emu_port {
	struct emu_link link;
	int64_t detour_until; /* when the schedules' detours have served all that they were given */
};

struct emu_stepper {
	const struct emu_stepper_ops *ops;
	void *owner;
	/* An engine may change these two before it opens a group. */
	enum emu_mode mode;
	struct emu_budget budget;

	struct emu_timeline timeline;
	struct emu_list spare_frames; /* so that answering a frame allocates nothing */
	uint32_t nr_spare_frames;
	struct emu_link_model model;
	struct emu_port ports[EMU_MAX_PORTS];
	int64_t lost_until; /* frames that are late together lose that time once */
	int error; /* a negative errno, once an event has failed and schedules cannot be kept */
};

struct emu_start {
	uint64_t cookie; /* the caller's name for this run */
	uint64_t key;
	int64_t time;	/* when the real rank began */
	int64_t origin; /* what the schedule's times count from */
	int64_t finish; /* the peers' last payload, or else their last frame, ends no sooner; or 0
			 */
};

/* Bytes to write, in this order. */
struct emu_output {
	uint8_t header[EMU_MAX_HEADER];
	uint32_t header_bytes;
	int64_t body;
	void *payload;	/* where the body comes from, or NULL for zeros */
	int64_t offset; /* of the body in that */
	bool more;	/* another frame may follow these at once */
};

/* Functions that return int return 0 or a negative errno. */
int emu_stepper_init(struct emu_stepper *stepper, const struct emu_stepper_ops *ops, void *owner,
		     const struct emu_link_settings *settings);

/* Changes the link, for all that it has not accepted by @now. */
int emu_stepper_tune(struct emu_stepper *stepper, const struct emu_link_settings *settings,
		     int64_t now);

int emu_script_load(struct emu_stepper *stepper, const struct emu_schedule *schedule,
		    struct emu_script **script);
/* Runs that have started keep it alive. */
void emu_script_put(struct emu_script *script);

int emu_group_open(struct emu_stepper *stepper, uint32_t nr_peers,
		   const struct emu_frame_format *format, struct emu_group **group);
bool emu_group_has_runs(const struct emu_group *group);
/* Ends its runs, and frees its sockets. */
void emu_group_close(struct emu_group *group);

/*
 * Runs with the same key take the real rank's frames in the order in which they were started. If
 * the format has no key, a run's first step on a socket also comes after the earlier runs' last.
 */
int emu_group_start(struct emu_group *group, struct emu_script *script,
		    const struct emu_start *start);
int emu_group_query(const struct emu_group *group, uint64_t cookie, struct emu_run_state *state);

/* Frames that fell due earlier have waited for this. */
int emu_group_attach(struct emu_group *group, uint32_t peer, void *owner,
		     struct emu_socket **socket);

/*
 * How many bytes of payload may be taken unseen. 0 if a header comes next, and -EAGAIN if the
 * sender is being held back until the next wake().
 */
int64_t emu_socket_sinkable(struct emu_socket *socket, int64_t now);
/* Whether that payload is read at the pace of the link. */
bool emu_socket_holds(const struct emu_socket *socket);
/* NULL if it is discarded. Otherwise the place, at first NULL, for the engine's hold on it. */
void **emu_socket_kept(struct emu_socket *socket);
/* How many bytes are worth waking for, after emu_socket_sinkable() has returned @sinkable. */
int emu_socket_low_water(const struct emu_socket *socket, int64_t sinkable);
void emu_socket_sunk(struct emu_socket *socket, int64_t bytes, int64_t now);

/* How much of the next header is missing, or 0 if payload comes next. */
uint32_t emu_socket_header_left(const struct emu_socket *socket);
/* Takes any part of the stream but a kept payload. The real rank wrote it at @time. */
int emu_socket_feed(struct emu_socket *socket, const uint8_t *bytes, size_t length, int64_t time);

/* False if nothing may be written now. */
bool emu_socket_output(const struct emu_socket *socket, struct emu_output *output);
void emu_socket_wrote(struct emu_socket *socket, int64_t bytes, int64_t now);
/* The socket would take no more. */
void emu_socket_filled(struct emu_socket *socket);

#endif
