/* SPDX-License-Identifier: MIT */
/* A record that a test writes line by line, and then has analysed. Its times are milliseconds. */
#ifndef SELFTESTS_UNIT_RECORD_FIXTURE_H
#define SELFTESTS_UNIT_RECORD_FIXTURE_H

#include "kselftest_harness.h"

#include <math.h>

#include "libemu/analysis/analysis.h"

#define MS 1e6

/* Compares nanoseconds with milliseconds, to the microsecond. */
#define EXPECT_MS(ms, ns) EXPECT_EQ(llround(1e3 * (ms)), llround((ns) / 1e3))

FIXTURE(run)
{
	FILE *lines;
	const char *settings; /* more sections for the configuration */
	emu_op_timer *timer;
	struct emu_record record;
	struct emu_analysis analysis;
};

/* An all-reduce, unless @kind says otherwise. */
struct op_line {
	const char *kind;
	const char *algorithm; /* NULL for Gloo */
	int group;
	double ms; /* what toy_timer() makes of it */
	double queued, start, end, lag, planned, host_delay, late, stall;
	long sent, received;
};

/* A byte takes a nanosecond, on a link that it fills. */
static inline int toy_timer(const struct emu_config *config, const struct emu_op *op,
			    const struct emu_method *method, struct emu_op_time *time)
{
	(void)method;
	time->link_ns = op->bytes;
	time->rank_ns = time->all_ns = time->link_ns + config->host_delay_ns;
	return 0;
}

FIXTURE_SETUP(run)
{
	*self = (FIXTURE_DATA(run)){ .lines = tmpfile(), .settings = "", .timer = toy_timer };
	ASSERT_NE(NULL, self->lines);
}

FIXTURE_TEARDOWN(run)
{
	fclose(self->lines);
	emu_analysis_free(&self->analysis);
	emu_record_free(&self->record);
}

static inline FILE *lines(FIXTURE_DATA(run) * self)
{
	if (!ftell(self->lines))
		fprintf(self->lines,
			"{\"type\":\"run\",\"format\":1,\"start\":0,"
			"\"config\":{\"cluster\":{\"world\":\"64\"}%s}}\n",
			self->settings);
	return self->lines;
}

static inline void add_op(FIXTURE_DATA(run) * self, struct op_line op)
{
	fprintf(lines(self),
		"{\"type\":\"op\",\"op\":\"%s\",\"group\":%d,\"ranks\":64,\"bytes\":%.0f,"
		"\"issue\":%.0f,\"start\":%.0f,\"lag\":%.0f,\"planned\":%.0f,\"host_delay\":%.0f,"
		"\"late\":%.0f,\"stall\":%.0f,\"sent\":%ld,\"received\":%ld",
		op.kind ?: "all_reduce", op.group, op.ms * MS, (op.start - op.queued) * MS,
		op.start * MS, op.lag * MS, op.planned * MS, op.host_delay * MS, op.late * MS,
		op.stall * MS, op.sent, op.received);
	if (op.algorithm)
		fprintf(self->lines, ",\"library\":\"nccl\",\"algorithm\":\"%s\"", op.algorithm);
	if (op.end)
		fprintf(self->lines, ",\"end\":%.0f", op.end * MS);
	fputs("}\n", self->lines);
}

static inline void add_wait(FIXTURE_DATA(run) * self, double start, double end)
{
	fprintf(lines(self), "{\"type\":\"wait\",\"start\":%.0f,\"end\":%.0f}\n", start * MS,
		end * MS);
}

/* The process keeps half a core busy. */
static inline void add_update(FIXTURE_DATA(run) * self, double time, int optimizer)
{
	fprintf(lines(self), "{\"type\":\"update\",\"time\":%.0f,\"cpu\":%.0f,\"optimizer\":%d}\n",
		time * MS, time * MS / 2, optimizer);
}

static inline struct emu_analysis *analyse(FIXTURE_DATA(run) * self)
{
	char why[EMU_WHY_MAX];

	if (fseek(lines(self), 0, SEEK_SET) || emu_record_read(&self->record, self->lines, why) ||
	    emu_analyse(&self->record, self->timer, &self->analysis))
		abort();
	return &self->analysis;
}

#endif
