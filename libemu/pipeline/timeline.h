/* SPDX-License-Identifier: MIT */
/*
 * When each stage of a pipeline does what. Modelled stages run their programs as far as they can. A
 * real one only has its posts entered, so whatever depends on it is known once it has got there.
 */
#ifndef LIBEMU_PIPELINE_TIMELINE_H
#define LIBEMU_PIPELINE_TIMELINE_H

#include "libemu/core/platform.h"
#include "libemu/pipeline/program.h"

#define EMU_NO_STAGE UINT32_MAX

/* From a stage to the next, and back. */
struct emu_pipeline_hop {
	int64_t wire_ns;    /* that a transfer occupies the link */
	int64_t burst_ns;   /* of that, what an idle link lets through at once */
	int64_t latency_ns; /* with the receiver's time to act */
	int64_t blocks_ns;  /* that it holds its sender, once it has begun */
	int64_t opening_ns; /* that a collective has the sender's link when a pass begins */
	double load;	    /* the part of the rest of it in which collectives do */
	bool eager;	    /* it does not wait for its receive to be posted */
	bool granted;	    /* it waits for word of that, from the receiver */
};

struct emu_pipeline_stage {
	/* The owner's. A pass takes what its table says, or else its own time. */
	int64_t pass_ns[EMU_PASSES];
	const int64_t *tables[EMU_PASSES];
	double excess; /* and this part of that more, if it is slow */
	struct emu_pipeline_hop hop;
	int64_t *starts[EMU_PASSES]; /* if there are these, they get the time of each pass */

	int64_t clock;
	uint32_t next; /* instruction */
	/* To the next stage, and back from it. */
	struct emu_pipeline_lane {
		struct emu_pipeline_transfer *first,
			*last;	     /* whose sends are posted but not timed */
		int64_t began, busy; /* when the latest that was timed did, and until when it is */
	} lanes[2];
};

struct emu_pipeline {
	struct emu_pipeline_shape shape;
	uint32_t real; /* or EMU_NO_STAGE */
	struct emu_program *programs;
	struct emu_pipeline_stage *stages;
	struct emu_pipeline_transfer *transfers;
};

/* Returns 0 or -ENOMEM; either way it is to be freed. @shape has no fault. */
int emu_pipeline_init(struct emu_pipeline *pipeline, const struct emu_pipeline_shape *shape,
		      uint32_t real);
void emu_pipeline_free(struct emu_pipeline *pipeline);

/* Each stage begins a step at its clock. */
void emu_pipeline_begin(struct emu_pipeline *pipeline);

/* The real stage has come to one of its posts. */
void emu_pipeline_post(struct emu_pipeline *pipeline, const struct emu_instruction *post,
		       int64_t time);

/* When the other end posts its half; EMU_NEVER while that depends on what the real stage does. */
int64_t emu_pipeline_peer_posts(struct emu_pipeline *pipeline, const struct emu_instruction *post);

static inline bool emu_pipeline_stage_done(const struct emu_pipeline *pipeline, uint32_t stage)
{
	return pipeline->stages[stage].next == pipeline->programs[stage].count;
}

#endif
