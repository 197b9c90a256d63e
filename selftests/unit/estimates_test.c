// SPDX-License-Identifier: MIT
#include "selftests/unit/record_fixture.h"

#define STEPS 8
#define DEFAULT_RATE 25e9

static int calls;

/* At the default rate a byte takes a nanosecond, and the latency comes on top. */
static int link_timer(const struct emu_config *config, const struct emu_op *op,
		      const struct emu_method *method __attribute__((unused)),
		      struct emu_op_time *time)
{
	calls++;
	time->link_ns = llround(op->bytes * DEFAULT_RATE / config->rate_bits_per_s);
	time->rank_ns = time->all_ns = time->link_ns + config->latency_ns;
	return 0;
}

/* Each step computes, and @hidden before that ends starts @op, for which it then waits. */
static struct emu_analysis *repeat(FIXTURE_DATA(run) * self, double compute, double hidden,
				   struct op_line op, double lasts)
{
	double length = compute - hidden + lasts;

	self->timer = link_timer;
	for (int i = 0; i < STEPS; i++) {
		op.start = i * length + compute - hidden;
		op.end = op.start + lasts;
		add_op(self, op);
		add_wait(self, i * length + compute, op.end);
		add_update(self, op.end, 0);
	}
	return analyse(self);
}

TEST_F(run, each_remedy_takes_its_own_part)
{
	const struct emu_estimates *estimates;

	self->settings = ",\"link\":{\"latency\":\"20ms\"}";
	estimates = &repeat(self, 30, 10, (struct op_line){ .ms = 80 }, 100)->estimates;
	EXPECT_MS(120, estimates->step);
	EXPECT_MS(80, estimates->with[EMU_REMEDY_BANDWIDTH]);
	EXPECT_MS(110, estimates->with[EMU_REMEDY_LATENCY]);
	EXPECT_MS(100, estimates->with[EMU_REMEDY_OVERLAP]);
	EXPECT_MS(0, estimates->with[EMU_REMEDY_PUNCTUALITY]);
	EXPECT_EQ(EMU_LIMIT_BANDWIDTH, emu_step_limit(estimates));
}

TEST_F(run, no_remedy_goes_below_the_compute)
{
	const struct emu_estimates *estimates;

	self->settings = ",\"link\":{\"latency\":\"0\"}";
	estimates = &repeat(self, 100, 50, (struct op_line){ .ms = 60 }, 60)->estimates;
	EXPECT_MS(100, estimates->with[EMU_REMEDY_BANDWIDTH]);
	EXPECT_MS(100, estimates->with[EMU_REMEDY_OVERLAP]);
	EXPECT_EQ(EMU_LIMIT_COMPUTE, emu_step_limit(estimates));
}

TEST_F(run, a_model_that_is_off_scales_the_measured_waiting)
{
	self->settings = ",\"link\":{\"latency\":\"0\"}";
	EXPECT_MS(50, repeat(self, 30, 0, (struct op_line){ .ms = 100 }, 40)
			      ->estimates.with[EMU_REMEDY_BANDWIDTH]);
}

TEST_F(run, a_straggler_is_not_cured_by_links_or_overlap)
{
	const struct emu_estimates *estimates;

	self->settings = ",\"link\":{\"latency\":\"0\"},\"peer 3\":{\"delay\":\"60ms\"}";
	estimates = &repeat(self, 30, 0, (struct op_line){ .ms = 10, .lag = 60 }, 70)->estimates;
	EXPECT_MS(95, estimates->with[EMU_REMEDY_BANDWIDTH]);
	EXPECT_MS(90, estimates->with[EMU_REMEDY_OVERLAP]);
	EXPECT_MS(40, estimates->with[EMU_REMEDY_PUNCTUALITY]);
	EXPECT_EQ(EMU_LIMIT_PEERS, emu_step_limit(estimates));
}

TEST_F(run, a_slow_host_is_left_out)
{
	const struct emu_estimates *estimates;

	self->settings = ",\"link\":{\"latency\":\"0\"}";
	estimates = &repeat(self, 30, 0, (struct op_line){ .ms = 40, .stall = 50 }, 90)->estimates;
	EXPECT_MS(70, estimates->step);
	EXPECT_MS(50, estimates->with[EMU_REMEDY_BANDWIDTH]);
}

TEST_F(run, waiting_that_no_link_explains_is_overhead)
{
	self->settings = ",\"link\":{\"latency\":\"0\"}";
	self->timer = toy_timer;
	for (int i = 0; i < STEPS; i++) {
		add_op(self,
		       (struct op_line){ .ms = 90, .start = 100 * i + 10, .end = 100 * i + 100 });
		add_wait(self, 100 * i + 10, 100 * i + 100);
		add_update(self, 100 * i + 100, 0);
	}
	EXPECT_EQ(EMU_LIMIT_OVERHEAD, emu_step_limit(&analyse(self)->estimates));
}

TEST_F(run, many_sizes_take_few_simulations)
{
	double time = 0;

	self->timer = link_timer;
	add_update(self, 0, 0);
	for (int i = 1; i <= 2000; i++) {
		double ms = i / 100.0 + 0.012;

		add_op(self,
		       (struct op_line){ .ms = i / 100.0, .start = time, .end = time + 2 * ms });
		add_wait(self, time, time + 2 * ms);
		time += 2 * ms;
	}
	add_update(self, time, 0);
	EXPECT_GT(1e3, fabs(analyse(self)->steps.step[0].retimed - time * MS / 2));
	EXPECT_GT(50, calls);
}

TEST_F(run, many_roots_take_few_simulations)
{
	self->timer = link_timer;
	for (int root = 0; root < 1000; root++)
		fprintf(lines(self),
			"{\"type\":\"op\",\"op\":\"broadcast\",\"ranks\":1000,\"root\":%d,"
			"\"bytes\":8,\"start\":%d,\"end\":%d}\n",
			root, root, root + 1);
	analyse(self);
	EXPECT_EQ(17, calls);
}

TEST_F(run, a_change_of_rate_scales_only_what_the_model_times)
{
	const char *op = ",\"op\":\"barrier\",\"ranks\":64,\"bytes\":25";
	const struct emu_link_use *use;

	fprintf(lines(self),
		"{\"type\":\"op\"%s,\"start\":0,\"end\":100}\n"
		"{\"type\":\"link\",\"time\":100,\"change\":\"\",\"config\":{\"link\":{\"rate\":\"12.5gbit\"}}}\n"
		"{\"type\":\"op\"%s,\"start\":100,\"end\":200}\n"
		"{\"type\":\"op\"%s,\"start\":200,\"end\":400,\"dictated\":200,\"busy\":50}\n",
		op, op, op);
	use = &analyse(self)->run_use;
	EXPECT_EQ(25, llround(100 * use->bin[10].out));
	EXPECT_EQ(50, llround(100 * use->bin[60].out));
	EXPECT_EQ(25, llround(100 * use->bin[150].out));
}

TEST_F(run, a_wait_is_put_down_to_the_operation_that_ends_next)
{
	const struct emu_op_table *table;

	for (int i = 0; i < STEPS; i++) {
		add_op(self, (struct op_line){ .ms = 60, .start = 100 * i, .end = 100 * i + 60 });
		add_op(self, (struct op_line){ "all_gather", .group = 1, .ms = 5,
					       .start = 100 * i + 50, .end = 100 * i + 100 });
		add_wait(self, 100 * i + 50, 100 * i + 100);
		add_update(self, 100 * i + 100, 0);
	}
	table = &analyse(self)->operations;
	EXPECT_MS(10, table->row[0].exposed_ns);
	EXPECT_MS(40, table->row[1].exposed_ns);
	EXPECT_EQ(EMU_OP_ALL_GATHER, table->awaited->op.kind);
}

TEST_F(run, operations_that_share_the_link_fill_it_throughout)
{
	const struct emu_link_use *use;

	add_op(self, (struct op_line){ .ms = 50, .start = 0, .end = 75 });
	add_op(self, (struct op_line){ .ms = 50, .start = 25, .end = 100 });
	use = &analyse(self)->run_use;
	for (int i = 0; i < EMU_USE_BINS; i++)
		EXPECT_GT(1e-6, fabs(use->bin[i].out - 1));
}

TEST(the_quick_median_and_order_agree_with_a_sort)
{
	static struct emu_record_op ops[100];
	struct emu_record record = { .ops = ops };
	double values[100], copy[100];
	unsigned int seed = 1;

	for (size_t n = 1; n <= 100; n++) {
		struct emu_order order;

		for (size_t i = 0; i < n; i++) {
			ops[i].end = rand_r(&seed) % 20;
			values[i] = copy[i] = (double)ops[i].end;
		}
		record.nr_ops = n;
		EXPECT_TRUE(emu_stats_of(copy, n).median == emu_median_of(values, n));
		ASSERT_EQ(0, emu_order_ops(&record, emu_key_of_end, &order));
		for (size_t i = 0; i < n; i++) {
			EXPECT_EQ((int64_t)copy[i], ops[order.index[i]].end);
			EXPECT_TRUE(!i || copy[i - 1] < copy[i] ||
				    order.index[i - 1] < order.index[i]);
		}
		free(order.index);
	}
}

TEST_HARNESS_MAIN
