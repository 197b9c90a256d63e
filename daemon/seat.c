// SPDX-License-Identifier: MIT
#include "daemon/seat.h"

#include "daemon/gloo/operation.h"
#include "daemon/nccl/nccl.h"
#include "daemon/pipeline.h"

bool seats_create(struct daemon *daemon)
{
	daemon->seats = calloc(daemon->orders.real_ranks, sizeof(*daemon->seats));
	while (daemon->seats && daemon->nr_seats < daemon->orders.real_ranks) {
		struct seat *seat = &daemon->seats[daemon->nr_seats];

		*seat = (struct seat){ .daemon = daemon,
				       .rank = daemon->rank + daemon->nr_seats++ };
		if (!(seat->pipeline = pipeline_create(seat)) ||
		    !(seat->nccl = nccl_create(seat)) ||
		    !(seat->operations = operations_create(seat)))
			return false;
	}
	return daemon->seats;
}

void seats_destroy(struct daemon *daemon)
{
	for_each_seat(seat, daemon) {
		operations_destroy(seat->operations);
		nccl_destroy(seat->nccl);
		pipeline_destroy(seat->pipeline);
	}
	free(daemon->seats);
}

void seat_resume(struct seat *seat)
{
	operations_resume(seat->operations);
	nccl_resume(seat->nccl);
}
