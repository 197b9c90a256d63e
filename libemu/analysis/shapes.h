/* SPDX-License-Identifier: MIT */
/*
 * Times a record's operations with few simulations. Those of one shape are alike in all that the
 * model asks, and the shapes of one series differ only in size.
 */
#ifndef LIBEMU_ANALYSIS_SHAPES_H
#define LIBEMU_ANALYSIS_SHAPES_H

#include "libemu/analysis/record.h"

/* As emu_collective_time(). */
typedef int emu_op_timer(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method, struct emu_op_time *time);

struct emu_op_shape {
	const struct emu_record_op *op;
	uint64_t bytes;
	float host_delay; /* the mean */
	bool first;	  /* of its series */
	bool recent;	  /* one of them has ended since the time that was given */
};

struct emu_shapes {
	struct emu_op_shape *shape; /* by series, and then by size */
	size_t count;
	uint32_t *of; /* for each finished operation of the record */
};

struct emu_shape_time {
	float alone; /* EMU_ABSENT if it was not timed */
	float link;  /* the part that takes the NIC */
};

/* Returns 0 or -ENOMEM. Either way @shapes is to be freed. */
int emu_shapes_find(struct emu_shapes *shapes, const struct emu_record *record, int64_t since);
void emu_shapes_free(struct emu_shapes *shapes);

/* Fills in one of @times for each shape. With @only_recent, series that are not are left untimed.
 */
void emu_shapes_time(const struct emu_shapes *shapes, const struct emu_config *config,
		     emu_op_timer *timer, bool only_recent, struct emu_shape_time *times);

#endif
