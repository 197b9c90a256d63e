/* SPDX-License-Identifier: MIT */
/*
 * Plays the other stages to a real one, step after step. Each of their passes takes what the real
 * stage's did in the step before, unless it is configured. Between steps they leave the gap that
 * the real stage does.
 */
#ifndef LIBEMU_PIPELINE_PLAYER_H
#define LIBEMU_PIPELINE_PLAYER_H

#include "libemu/pipeline/passes.h"
#include "libemu/pipeline/timeline.h"

struct emu_player {
	struct emu_pipeline pipeline;
	struct emu_passes passes;
	uint32_t tensors; /* in a transfer */
	uint64_t steps;	  /* that have begun */
	bool measured;	  /* the latest step */

	struct emu_seen *seen;
	uint32_t *awaits; /* by transfer: 1 + the index of the real stage's instruction */
	/* By whether it sends, and whether the other end is the next stage. */
	struct emu_player_queue {
		uint32_t next;	/* the instruction that is being posted */
		uint32_t parts; /* tensors of it so far */
	} queues[2][2];
	uint32_t posted, posts; /* tensors, in this step and in a whole one */
};

/* One tensor of the real stage's. */
struct emu_ticket {
	uint64_t step; /* 0 if it is not the pipeline's */
	uint32_t instruction;
};

/* Returns 0 or -ENOMEM; either way it is to be freed. All passes start as the real stage's. */
int emu_player_init(struct emu_player *player, const struct emu_pipeline_shape *shape,
		    uint32_t stage, uint32_t tensors);
void emu_player_free(struct emu_player *player);

static inline bool emu_player_between_steps(const struct emu_player *player)
{
	return !player->steps || player->posted == player->posts;
}

/* Whether the real stage exchanges anything with @stage. */
bool emu_player_meets(const struct emu_player *player, uint32_t stage);

/* Returns 0, -ENOMEM, or -EPROTO if the step has no more such transfers. */
int emu_player_post(struct emu_player *player, bool sends, uint32_t stage, int64_t time,
		    struct emu_ticket *ticket);

/* When the peer posts its half, or EMU_NEVER if the real stage has more to do first. */
int64_t emu_player_peer_posts(struct emu_player *player, struct emu_ticket ticket);

/* The real stage waited for it from @since, which is 0 if that is not known, until @time. */
void emu_player_awaited(struct emu_player *player, struct emu_ticket ticket, int64_t since,
			int64_t time);

/* Between steps: fills in player->passes, unless that is done. Returns 0 or -ENOMEM. */
int emu_player_measure(struct emu_player *player);

/* After that, the stages in @meeting wait for each other. Returns how long the real one does. */
int64_t emu_player_meet(struct emu_player *player, const bool *meeting);

#endif
