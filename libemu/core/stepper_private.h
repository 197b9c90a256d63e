/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Shared by group.c (who owns a frame), run.c (when frames leave) and socket*.c (their bytes). */
#ifndef LIBEMU_CORE_STEPPER_PRIVATE_H
#define LIBEMU_CORE_STEPPER_PRIVATE_H

#include "libemu/core/stepper.h"

struct emu_script {
	struct emu_schedule schedule;
	struct emu_link_model model; /* if the schedule has a link */
	uint32_t users;
	uint32_t nr_stamps;
	uint32_t first_stamp[EMU_MAX_INPUTS];
};

/* What is known about one of the frames that a run expects. */
struct emu_stamp {
	uint32_t edge;	  /* the last that has happened */
	uint32_t waiters; /* 1 + the index of a step, or 0; linked through emu_cursor.next_waiter */
	int64_t length;
	int64_t start, end;
	void *payload; /* until a step reflects it */
};

/* How far a step has come. */
struct emu_cursor {
	struct emu_event event;
	struct emu_run *run;
	uint32_t done;
	uint32_t next_waiter;
	uint32_t followers;	      /* like emu_stamp.waiters */
	struct emu_cursor *successor; /* a later run's step, which is behind this one */
	bool behind;
};

/* A schedule that has been started. */
struct emu_run {
	struct emu_list node;
	struct emu_group *group;
	struct emu_script *script;
	struct emu_start start;
	struct emu_link_model detour; /* if the schedule gives it a rate */
	struct emu_stamp *stamps;
	struct emu_cursor *cursors;
	uint32_t *claimed; /* frames of each input */
	int64_t frames_left;
	int64_t unsent[2]; /* of the peers' frames without a payload, and with one */
	bool has_payloads;
	int64_t last_written; /* or EMU_LONG_AGO, once the real rank has answered */
	struct emu_run_stats stats;
};

struct emu_frame {
	struct emu_message message;
	struct emu_list node; /* in its socket */
	struct emu_list log;  /* in its group, while no run has claimed it */
	struct emu_socket *socket;
	struct emu_run *run;
	struct emu_stamp *stamp;
	struct emu_header header;
	void *payload;	      /* the engine's, if it is kept or reflected */
	int64_t bytes, moved; /* header and payload; and how many have been through the socket */
	int64_t start, end;   /* on the link; until it has ended, @end is a lower bound */
	int64_t moved_at;
	bool ended, held, kept;
	bool stalled; /* the socket had not taken the body when the frame fell due */
};

struct emu_socket {
	struct emu_group *group;
	void *owner; /* NULL until it is attached */
	uint32_t peer;
	struct emu_flow from_real, to_real;
	struct emu_link_model model; /* theirs, unless that is the stepper's */
	struct emu_list sent, due;   /* frames from and to the real rank, oldest first */
	struct emu_frame *reading;   /* whose payload comes next */
	struct emu_cursor *last; /* if frames have no key: the newest step that has yet to send */
	struct emu_event resume;
	bool filled; /* since the last time that nothing was due */
	uint32_t header_bytes;
	uint8_t header[EMU_MAX_HEADER];
};

struct emu_group {
	struct emu_stepper *stepper;
	struct emu_frame_format format;
	struct emu_list runs; /* oldest first */
	struct emu_list log;
	uint32_t log_length;
	bool routed; /* some schedule has named a port or a link */
	uint32_t nr_peers;
	struct emu_socket **sockets; /* made on first use */
};

/* The number of frames, their lengths and their times are all up to untrusted input. */
static inline void emu_tally(int64_t *total, int64_t amount)
{
	*total += emu_min(amount, EMU_NEVER - *total);
}

/* NULL without memory. */
struct emu_socket *emu_group_socket(struct emu_group *group, uint32_t peer);
/* Hands a frame from the real rank to the run that expects it, or else logs it. */
int emu_group_take(struct emu_group *group, struct emu_frame *frame);

struct emu_run *emu_run_create(struct emu_group *group, struct emu_script *script,
			       const struct emu_start *start);
/* Reports it as finished, and frees it. */
void emu_run_finish(struct emu_run *run);
/* Sets frame->run and stamps the start, if the run expects this frame. */
bool emu_run_claim(struct emu_run *run, struct emu_frame *frame);
void emu_run_stamp_end(struct emu_run *run, struct emu_stamp *stamp, int64_t time);
/* A frame has ended on both link and socket. The run finishes with its last. */
void emu_run_frame_done(struct emu_run *run, int64_t end);
void emu_run_state(const struct emu_run *run, struct emu_run_state *state);

struct emu_socket *emu_socket_create(struct emu_group *group, uint32_t peer);
void emu_socket_destroy(struct emu_socket *socket);

/* Puts it on the port and the link that the schedule names. */
void emu_socket_route(struct emu_socket *socket, const struct emu_script *script);

/* NULL without memory. */
struct emu_frame *emu_frame_create(struct emu_socket *socket, struct emu_list *list,
				   const struct emu_header *header, int64_t time);
/* Frees it, and tells its run. */
void emu_frame_finish(struct emu_frame *frame);
/* Frees the spare ones. */
void emu_frames_trim(struct emu_stepper *stepper);
void emu_socket_wake(struct emu_socket *socket);

/*
 * Puts a peer's frame on the link at @time, to arrive no sooner than @not_before. It takes over
 * *@payload.
 */
int emu_socket_emit(struct emu_socket *socket, struct emu_run *run, const struct emu_header *header,
		    void **payload, int64_t time, int64_t not_before);
/* Stamps the end of a claimed frame from the real rank, and frees it, each as soon as it can. */
void emu_frame_settle(struct emu_frame *frame);

#endif
