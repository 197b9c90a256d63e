/* SPDX-License-Identifier: MIT */
/* Shared by plan.c, which cuts a kernel into passages, and the files that plan each kind. */
#ifndef LIBEMU_NCCL_PLAN_PRIVATE_H
#define LIBEMU_NCCL_PLAN_PRIVATE_H

#include "libemu/nccl/plan.h"

/* Tasks in a row that run the same way, and so are planned together. */
struct emu_passage {
	const struct emu_nccl_part *parts;
	size_t nr_parts;
};

/* A passage starts at the plan's end and with its lags, and leaves both for the next. */
struct emu_planner {
	const struct emu_nccl_situation *situation;
	struct emu_nccl_plan *plan;
	struct emu_planned_socket {
		uint32_t input, step; /* 1 + the index of its input and its last step, or 0 */
	} * sockets;
	int error;
};

/* The real rank sends the connection's messages. Returns a wait for the end of the first. */
struct emu_wait emu_planner_expect(struct emu_planner *planner, const struct emu_nccl_part *part,
				   const struct emu_nccl_connection *connection);

/* A peer sends one message, behind all earlier ones. Its time counts from the passage's start. */
void emu_planner_emit(struct emu_planner *planner, const struct emu_nccl_connection *connection,
		      struct emu_step step);

/* Sets the error unless the connection exists and has that many messages. */
const struct emu_nccl_connection *emu_planner_connection(struct emu_planner *planner,
							 const struct emu_nccl_part *part,
							 uint32_t peer, bool sends,
							 int64_t messages);

void emu_plan_in_step(struct emu_planner *planner, const struct emu_passage *passage);
void emu_plan_relayed(struct emu_planner *planner, const struct emu_passage *passage);
void emu_plan_paired(struct emu_planner *planner, const struct emu_passage *passage);

#endif
