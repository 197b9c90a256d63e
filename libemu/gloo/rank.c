// SPDX-License-Identifier: MIT
#include "libemu/gloo/rank.h"

static void match(struct emu_gloo_rank *rank, uint32_t peer, struct emu_gloo_pair *pair,
		  int64_t time)
{
	if (!pair->granted || !pair->nr_posted)
		return;
	rank->sends += rank->ops->emit(rank, peer, EMU_GLOO_DATA, pair->posted[0], time);
	pair->granted--;
	pair->nr_posted--;
	memmove(pair->posted, pair->posted + 1, pair->nr_posted * sizeof(*pair->posted));
}

static bool post_send(struct emu_gloo_rank *rank, uint32_t peer, int64_t length, int64_t time)
{
	struct emu_gloo_pair *pair = rank->ops->pair(rank, peer);

	if (!pair)
		return false;
	pair->posted[pair->nr_posted++] = length;
	rank->ops->emit(rank, peer, EMU_GLOO_SEND_READY, length, time);
	match(rank, peer, pair, time);
	return true;
}

static bool take(int64_t *completions)
{
	if (!*completions)
		return false;
	--*completions;
	return true;
}

/* False if the rank has to wait, or has finished. */
static bool act(struct emu_gloo_rank *rank, int64_t time)
{
	struct emu_gloo_action action = emu_gloo_action(rank->op, rank->rank, rank->index);

	switch (action.verb) {
	case EMU_GLOO_SKIP:
		return true;
	case EMU_GLOO_SEND:
		return post_send(rank, action.peer, action.length, time);
	case EMU_GLOO_RECV:
		rank->ops->emit(rank, action.peer, EMU_GLOO_RECV_READY, action.length, time);
		return true;
	case EMU_GLOO_WAIT_SEND:
		return take(&rank->sends);
	case EMU_GLOO_WAIT_RECV:
		return take(&rank->recvs);
	default:
		rank->running = false;
		rank->ops->finished(rank, time);
		return false;
	}
}

static void proceed(struct emu_gloo_rank *rank, int64_t time)
{
	while (rank->running && act(rank, time))
		rank->index++;
}

void emu_gloo_rank_start(struct emu_gloo_rank *rank, int64_t time)
{
	rank->running = true;
	proceed(rank, time);
}

void emu_gloo_rank_receive(struct emu_gloo_rank *rank, uint32_t peer, enum emu_gloo_opcode opcode,
			   int64_t time)
{
	struct emu_gloo_pair *pair;

	if (opcode == EMU_GLOO_DATA)
		rank->recvs++;
	if (opcode == EMU_GLOO_RECV_READY && (pair = rank->ops->pair(rank, peer))) {
		pair->granted++;
		match(rank, peer, pair, time);
	}
	proceed(rank, time);
}

void emu_gloo_rank_sent(struct emu_gloo_rank *rank, int64_t time)
{
	rank->sends++;
	proceed(rank, time);
}
