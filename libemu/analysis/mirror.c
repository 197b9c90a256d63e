// SPDX-License-Identifier: MIT
#include "libemu/analysis/mirror.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "libemu/analysis/trust.h"
#include "libemu/nccl/task.h"

/* A gap this small a part of an operation lets the first ranks' next one run into the last ranks'.
 */
#define BACK_TO_BACK 0.25

/* Balanced routing sends a rank about as much as it sends. Headers alone say nothing. */
#define COLLAPSE_RATIO 1.8
#define MIN_ROUTED_BYTES 512

#define SMALL_RESULT_BYTES 64
#define LAST_RESULTS 3

/* The operations of the steady steps, as they were issued. */
struct steady {
	const struct emu_record_op *first, *end;
	double length;
};

static struct steady steady_ops(const struct emu_record *record, const struct emu_steps *steps)
{
	struct emu_span span = { steps->step[steps->first_steady].span.start,
				 steps->step[steps->count - 1].span.end };
	struct steady steady = { record->ops, record->ops + record->nr_ops, span.end - span.start };

	while (steady.first < steady.end && steady.first->start < span.start)
		steady.first++;
	while (steady.end > steady.first && steady.end[-1].start > span.end)
		steady.end--;
	return steady;
}

static bool runs_into(const struct emu_record_op *op, const struct emu_record_op *next)
{
	const uint32_t pat = 1u << EMU_NCCL_PAT;

	return op->method.algorithms == pat && next->method.algorithms == pat &&
	       op->group == next->group && op->op.ranks > 2 && emu_op_finished(op) &&
	       next->start - op->end < BACK_TO_BACK * (op->end - op->start);
}

/* Real ranks have two steady states there, and chance decides which they are in. */
static int judge_pat(struct steady steady, struct emu_notes *warnings)
{
	double time = 0;

	for (const struct emu_record_op *op = steady.first; op + 1 < steady.end; op++)
		time += runs_into(op, op + 1) ? op->end - op->start : 0;
	if (time <= EMU_MAX_HOST_SHARE * steady.length)
		return 0;
	return emu_notes_add(
		warnings, false,
		"NCCL runs PAT back to back for %.0f%% of the step. The peers stay in step, "
		"but real ranks can fall out of it, and then take up to 1.8 times as long "
		"for that; NCCL_PAT_ENABLE=0 avoids it",
		fmin(100 * time / steady.length, 100));
}

/* If the real rank's tokens choose few experts, all peers' do, so it gets none or far too many. */
static int judge_routing(struct steady steady, struct emu_notes *warnings)
{
	size_t exchanges = 0, collapsed = 0;

	for (const struct emu_record_op *op = steady.first; op < steady.end; op++) {
		int64_t more = MAX(op->sent, op->received), less = MIN(op->sent, op->received);

		if (op->op.kind != EMU_OP_ALL_TO_ALL ||
		    more < (int64_t)op->op.ranks * MIN_ROUTED_BYTES)
			continue;
		exchanges++;
		collapsed += more > COLLAPSE_RATIO * less;
	}
	if (!collapsed || 4 * collapsed < exchanges)
		return 0;
	return emu_notes_add(
		warnings, true,
		"expert routing has collapsed: in %zu of %zu all-to-alls the real rank received "
		"far more or less than it sent, since its peers choose the experts that it does. "
		"Force balanced routing in the job",
		collapsed, exchanges);
}

static int judge_stages(const struct emu_record *record, struct steady steady,
			struct emu_notes *warnings)
{
	const struct emu_record_op *op = steady.first;

	if (record->nr_stages)
		return !record->stages->assumed ?
			       0 :
			       emu_notes_add(
				       warnings, false,
				       "the other stages were assumed to take as long as the real one; give "
				       "parallel.forward and backward, or run with --measure-stages");
	if (record->exit_reason && !strcmp(record->exit_reason, "refused"))
		return 0;
	while (op < steady.end &&
	       (op->op.kind != EMU_OP_RECV || !op->invented || op->op.bytes <= SMALL_RESULT_BYTES))
		op++;
	if (op == steady.end)
		return 0;
	return emu_notes_add(
		warnings, false,
		"the peers answered each receive at once. If they are the stages of a pipeline, "
		"set parallel.pp, order, schedule and micro_batches");
}

/* As --override names it. */
static int name_op(const struct emu_record *record, const struct emu_record_op *op, char *text,
		   size_t room)
{
	size_t nth = 0;

	for (const struct emu_record_op *other = record->ops; other <= op; other++)
		nth += other->op.kind == op->op.kind && other->op.bytes == op->op.bytes;
	return snprintf(text, room, " %s:%" PRIu64 "b:%zu", emu_op_name(op->op.kind), op->op.bytes,
			nth);
}

static bool has_small_result(const struct emu_op *op)
{
	return op->bytes && op->bytes / op->ranks <= SMALL_RESULT_BYTES &&
	       op->kind != EMU_OP_SEND && op->kind < EMU_OP_KINDS;
}

static bool has_dying_peer(const struct emu_config *config)
{
	for (size_t i = 0; i < config->nr_peers; i++)
		if (config->peers[i].dies_ns != EMU_AUTO)
			return true;
	return false;
}

static int judge_failure(const struct emu_record *record, struct emu_notes *warnings)
{
	char names[LAST_RESULTS * 64] = "";
	int length = 0, count = 0;

	if (!record->exit_status || strcmp(record->exit_reason, "exited") != 0 ||
	    (record->nr_faults && has_dying_peer(&record->config)))
		return 0;
	for (size_t i = record->nr_ops; i-- && count < LAST_RESULTS;) {
		if (!has_small_result(&record->ops[i].op))
			continue;
		length += name_op(record, &record->ops[i], names + length, sizeof(names) - length);
		count++;
	}
	if (!count)
		return 0;
	return emu_notes_add(
		warnings, false,
		"if a mirrored or invented result made the job fail, --override can replace it, and --replay one that a peer sends. "
		"The last small ones, latest first:%s",
		names);
}

int emu_mirror_judge(const struct emu_record *record, const struct emu_steps *steps,
		     struct emu_notes *warnings)
{
	int err = judge_failure(record, warnings);
	struct steady steady;

	if (err || !emu_steps_steady(steps))
		return err;
	steady = steady_ops(record, steps);
	return judge_routing(steady, warnings)		      ?:
		       judge_stages(record, steady, warnings) ?:
								judge_pat(steady, warnings);
}
