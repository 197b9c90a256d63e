// SPDX-License-Identifier: MIT
#include "selftests/unit/record_fixture.h"

#include <errno.h>

static int calls;

/* As if latency took the other half. */
static int half_idle_timer(const struct emu_config *config, const struct emu_op *op,
			   const struct emu_method *method, struct emu_op_time *time)
{
	toy_timer(config, op, method, time);
	time->link_ns /= 2;
	calls++;
	return 0;
}

static int refusing_timer(const struct emu_config *config __attribute__((unused)),
			  const struct emu_op *op __attribute__((unused)),
			  const struct emu_method *method __attribute__((unused)),
			  struct emu_op_time *time __attribute__((unused)))
{
	return -EOPNOTSUPP;
}

/* Of a step that really took from 0 to 100 ms. */
static double retimed(FIXTURE_DATA(run) * self)
{
	add_update(self, 0, 0);
	add_update(self, 100, 0);
	return analyse(self)->steps.step[0].retimed;
}

static void add_blocking(FIXTURE_DATA(run) * self, struct op_line op)
{
	add_op(self, op);
	add_wait(self, op.start - op.queued, op.end);
}

TEST_F(run, a_run_that_matches_the_model_is_unchanged)
{
	add_op(self, (struct op_line){ .ms = 30, .queued = 1, .start = 41, .end = 71 });
	add_wait(self, 60, 72);
	EXPECT_MS(100, retimed(self));
}

TEST_F(run, an_exposed_operation_takes_its_modelled_time)
{
	add_blocking(self, (struct op_line){ .ms = 10, .start = 50, .end = 90 });
	EXPECT_MS(70, retimed(self));
}

/* The job queues it at 1 ms, far ahead of the GPU. */
static void add_kernel(FIXTURE_DATA(run) * self, double ms, double start, double end)
{
	add_op(self, (struct op_line){ .algorithm = "ring",
				       .ms = ms,
				       .queued = start - 1,
				       .start = start,
				       .end = end });
	fprintf(lines(self), "{\"type\":\"kernel\",\"start\":%.0f,\"end\":%.0f}\n", start * MS,
		end * MS);
}

static void add_bracket(FIXTURE_DATA(run) * self, double called, double start, double end)
{
	fprintf(lines(self),
		"{\"type\":\"bracket\",\"called\":%.0f,\"returned\":%.0f,\"start\":%.0f,\"end\":%.0f}\n",
		called * MS, (called + 1) * MS, start * MS, end * MS);
}

TEST_F(run, only_the_exposed_part_of_a_kernel_is_saved)
{
	add_kernel(self, 10, 20, 90);
	add_bracket(self, 0.5, 20, 20);
	add_bracket(self, 2, 30, 35);
	add_bracket(self, 4, 80, 90);
	EXPECT_MS(90, retimed(self));
	EXPECT_MS(10, self->analysis.steps.step[0].exposed);
}

TEST_F(run, a_kernel_outside_any_bracket_is_waited_for)
{
	add_kernel(self, 10, 20, 90);
	add_bracket(self, 2, 30, 35);
	EXPECT_MS(40, retimed(self));
}

TEST_F(run, a_hidden_operation_changes_nothing)
{
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 90 });
	EXPECT_MS(100, retimed(self));
}

TEST_F(run, a_wait_can_vanish_but_compute_stays)
{
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 90 });
	add_wait(self, 60, 90);
	EXPECT_MS(70, retimed(self));
}

TEST_F(run, a_slower_model_lengthens_the_step)
{
	add_blocking(self, (struct op_line){ .ms = 50, .start = 50, .end = 90 });
	EXPECT_MS(110, retimed(self));
}

TEST_F(run, lag_and_host_delay_are_kept)
{
	add_blocking(self, (struct op_line){
				   .ms = 10, .start = 50, .end = 90, .lag = 5, .host_delay = 2 });
	EXPECT_MS(77, retimed(self));
}

TEST_F(run, a_straggler_is_kept)
{
	self->settings = ",\"peer 3\":{\"delay\":\"25ms\"}";
	add_blocking(self, (struct op_line){ .ms = 10, .start = 50, .end = 90, .planned = 35 });
	EXPECT_MS(95, retimed(self));
}

TEST_F(run, an_end_stamped_just_after_its_wait)
{
	add_op(self, (struct op_line){ .kind = "recv", .ms = 10, .start = 50, .end = 90.002 });
	add_wait(self, 50, 90);
	EXPECT_MS(70, retimed(self));
}

TEST_F(run, two_operations_share_the_link)
{
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 50 });
	add_op(self, (struct op_line){ .ms = 20, .start = 15, .end = 100, .group = 1 });
	add_wait(self, 20, 100);
	EXPECT_MS(40, retimed(self));
}

TEST_F(run, a_third_operation_waits_for_a_worker)
{
	self->timer = half_idle_timer;
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 50 });
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 60 });
	add_op(self, (struct op_line){ .ms = 10, .queued = 40, .start = 50, .end = 100 });
	add_wait(self, 10, 100);
	EXPECT_MS(30, retimed(self));
	EXPECT_EQ(1, calls);
}

TEST_F(run, each_group_has_its_own_workers)
{
	self->timer = half_idle_timer;
	for (int group = 0; group < 3; group++)
		add_blocking(self,
			     (struct op_line){ .ms = 10, .start = 10, .end = 100, .group = group });
	EXPECT_MS(25, retimed(self));
}

TEST_F(run, sends_share_one_direction_and_receives_the_other)
{
	for (int ms = 1; ms <= 8; ms++)
		add_op(self, (struct op_line){ .kind = "send",
					       .ms = ms * 5 % 9,
					       .start = 10,
					       .end = 90,
					       .sent = 1 });
	add_blocking(self,
		     (struct op_line){
			     .kind = "recv", .ms = 2, .start = 10, .end = 100, .received = 1 });
	EXPECT_MS(10 + 36, retimed(self));
}

TEST_F(run, an_operation_issued_by_a_callback_follows_its_cause)
{
	add_op(self, (struct op_line){ .ms = 10, .start = 10, .end = 50 });
	add_op(self, (struct op_line){ .ms = 10, .start = 52, .end = 100 });
	add_wait(self, 10, 100);
	EXPECT_MS(32, retimed(self));
}

TEST_F(run, without_a_model_only_the_hosts_delays_go)
{
	self->timer = refusing_timer;
	add_blocking(self, (struct op_line){ .ms = 10, .start = 50, .end = 90, .late = 3 });
	EXPECT_MS(97, retimed(self));
}

TEST_HARNESS_MAIN
