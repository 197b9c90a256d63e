// SPDX-License-Identifier: MIT
#include "selftests/unit/record_fixture.h"

/* Steps of 100 ms, which end by waiting 40 ms for @op if it is @exposed. */
static void add_steps(FIXTURE_DATA(run) * self, int first, int end, struct op_line op, bool exposed)
{
	for (int i = first; i < end; i++) {
		op.start = 100 * i + 60;
		op.end = 100 * i + 100;
		add_op(self, op);
		if (exposed)
			add_wait(self, op.start, op.end);
		add_update(self, op.end, 0);
	}
}

static void add_clean_steps(FIXTURE_DATA(run) * self, int count)
{
	add_steps(self, 0, count, (struct op_line){ .ms = 40 }, true);
}

static void add_exit(FIXTURE_DATA(run) * self, const char *reason, int status)
{
	fprintf(lines(self), "{\"type\":\"exit\",\"reason\":\"%s\",\"status\":%d}\n", reason,
		status);
}

static void add_note(FIXTURE_DATA(run) * self, int number, bool untrusted)
{
	fprintf(lines(self), "{\"type\":\"note\",\"text\":\"note %d\",\"untrusted\":%s}\n", number,
		untrusted ? "true" : "false");
}

static bool trusted(FIXTURE_DATA(run) * self)
{
	return !analyse(self)->verdict.warnings.untrusted;
}

static bool warns(FIXTURE_DATA(run) * self, const char *words)
{
	const struct emu_notes *warnings = &self->analysis.verdict.warnings;

	for (size_t i = 0; i < warnings->count; i++) {
		if (strstr(warnings->note[i].text, words))
			return true;
	}
	return false;
}

TEST_F(run, five_steady_steps_are_enough)
{
	add_clean_steps(self, 7);
	add_exit(self, "steps", 0);
	EXPECT_TRUE(trusted(self));
	EXPECT_EQ(0, self->analysis.verdict.warnings.count);
}

TEST_F(run, four_are_not)
{
	add_clean_steps(self, 6);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "split over 64 ranks"));
}

TEST_F(run, steps_without_an_operation_say_nothing_of_the_cluster)
{
	for (int i = 0; i < 10; i++)
		add_update(self, 100 * i, 0);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "no operation"));
}

TEST_F(run, nor_do_steps_after_the_last_operation)
{
	add_op(self, (struct op_line){ .start = 10, .end = 20 });
	for (int i = 1; i <= 10; i++)
		add_update(self, 100 * i, 0);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "DistributedDataParallel"));
}

TEST_F(run, lateness_just_over_one_percent)
{
	add_steps(self, 0, 10, (struct op_line){ .ms = 38, .late = 0.7, .stall = 0.4 }, true);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "1.1%"));
	EXPECT_TRUE(warns(self, "delivered late"));
	EXPECT_MS(98, self->analysis.retimed.median);
}

TEST_F(run, lateness_just_under_it_however_far_off_the_model_is)
{
	add_steps(self, 0, 10, (struct op_line){ .ms = 10, .late = 0.5, .stall = 0.4 }, true);
	EXPECT_TRUE(trusted(self));
	EXPECT_MS(0.9, self->analysis.verdict.host_ns);
}

TEST_F(run, slow_sockets)
{
	add_steps(self, 0, 10, (struct op_line){ .ms = 10, .late = 1, .stall = 50 }, true);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "30.0%"));
	EXPECT_TRUE(warns(self, "sockets were slower"));
}

TEST_F(run, lateness_that_compute_hides)
{
	add_steps(self, 0, 10, (struct op_line){ .ms = 10, .late = 30 }, false);
	EXPECT_TRUE(trusted(self));
}

TEST_F(run, lateness_that_was_made_up)
{
	add_steps(self, 0, 10, (struct op_line){ .ms = 40, .late = 30 }, true);
	EXPECT_TRUE(trusted(self));
}

TEST_F(run, a_few_late_steps)
{
	add_clean_steps(self, 8);
	add_steps(self, 8, 11, (struct op_line){ .ms = 10, .late = 30 }, true);
	EXPECT_TRUE(trusted(self));
}

/* For each of those steps of 100 ms. */
static void add_crowding(FIXTURE_DATA(run) * self, int first, int end, struct emu_crowding ms)
{
	for (int i = first; i < end; i++)
		fprintf(lines(self),
			"{\"type\":\"crowding\",\"start\":%.0f,\"end\":%.0f,\"cpu\":%.0f,"
			"\"queued\":%.0f,\"busy\":%.0f,\"stolen\":%.0f}\n",
			100 * i * MS, 100 * (i + 1) * MS, ms.cpu * MS, ms.queued * MS, ms.busy * MS,
			ms.stolen * MS);
}

TEST_F(run, waiting_behind_other_work)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 20, .queued = 4, .busy = 80 });
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "3.0%"));
	EXPECT_TRUE(warns(self, "other work"));
	EXPECT_TRUE(self->analysis.verdict.crowded);
}

TEST_F(run, waiting_behind_a_daemon_that_spins)
{
	fputs("{\"type\":\"run\",\"format\":1,\"start\":0,\"spin\":true,"
	      "\"config\":{\"cluster\":{\"world\":\"64\"}}}\n",
	      self->lines);
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 20, .queued = 4, .busy = 120 });
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "--spin"));
}

TEST_F(run, waiting_behind_its_own_threads)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 200, .queued = 90, .busy = 200 });
	EXPECT_TRUE(trusted(self));
}

TEST_F(run, a_rival_for_one_of_many_threads)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 6350, .queued = 45, .busy = 6400 });
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "15.0%"));
	EXPECT_FALSE(self->analysis.verdict.host_bound);
}

TEST_F(run, other_work_on_other_processors)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 800, .busy = 3200, .stolen = 8 });
	EXPECT_TRUE(trusted(self));
	EXPECT_MS(0.25, self->analysis.verdict.host_ns);
}

TEST_F(run, a_busy_hypervisor)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 12, (struct emu_crowding){ .cpu = 20, .busy = 20, .stolen = 2 });
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "hypervisor"));
}

TEST_F(run, other_work_in_the_warm_up_and_a_few_steps)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 6, (struct emu_crowding){ .cpu = 20, .queued = 50, .busy = 200 });
	add_crowding(self, 6, 12, (struct emu_crowding){ .cpu = 20, .busy = 20 });
	EXPECT_TRUE(trusted(self));
}

TEST_F(run, steps_after_the_last_count_are_not_taken_for_quiet)
{
	add_clean_steps(self, 12);
	add_crowding(self, 0, 5, (struct emu_crowding){ .cpu = 20, .queued = 4, .busy = 80 });
	EXPECT_FALSE(trusted(self));
}

TEST_F(run, our_own_failure)
{
	add_clean_steps(self, 10);
	add_exit(self, "failed", 125);
	EXPECT_FALSE(trusted(self));
}

TEST_F(run, the_jobs_failure_is_only_a_warning)
{
	add_clean_steps(self, 10);
	add_exit(self, "exited", 3);
	EXPECT_TRUE(trusted(self));
	EXPECT_TRUE(warns(self, "exit status 3"));
}

TEST_F(run, a_damaged_record)
{
	fputs("noise\n", lines(self));
	add_clean_steps(self, 10);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "line 2 "));
}

TEST_F(run, a_plain_note_is_passed_on_once)
{
	add_clean_steps(self, 10);
	add_note(self, 1, false);
	add_note(self, 1, false);
	add_exit(self, "exited", 0);
	EXPECT_TRUE(trusted(self));
	EXPECT_TRUE(warns(self, "note 1"));
	EXPECT_EQ(1, self->analysis.verdict.warnings.count);
}

TEST_F(run, an_untrusted_note_survives_a_flood_of_others)
{
	add_clean_steps(self, 10);
	for (int i = 0; i < 500; i++)
		add_note(self, i, i == 400);
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "note 400"));
	EXPECT_GT(self->analysis.verdict.warnings.omitted, 0);
}

TEST_F(run, a_kernel_whose_messages_had_other_sizes_is_not_trusted)
{
	add_clean_steps(self, 10);
	fputs("{\"type\":\"kernel\",\"start\":1,\"end\":2,\"messages\":3,\"excess\":-16}\n",
	      lines(self));
	EXPECT_FALSE(trusted(self));
	EXPECT_TRUE(warns(self, "1 of NCCL's kernels"));
}

TEST_HARNESS_MAIN
