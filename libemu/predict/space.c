// SPDX-License-Identifier: MIT
#include "libemu/predict/space.h"

#include "libemu/array.h"
#include "libemu/predict/choose.h"

#define END (-2)

/* Gives the value that follows @last, which is EMU_AUTO at first; or END. */
typedef int64_t next_value(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last);

struct dimension {
	size_t offset;
	next_value *next;
};

static bool can(const struct emu_search *search, enum emu_feature feature)
{
	return emu_has_feature(search->job->stack.features, feature);
}

static int64_t next_factor(int64_t number, int64_t last, int64_t most)
{
	int64_t factor = emu_next_factor(number, emu_max(last, 0));

	return factor && factor <= most ? factor : END;
}

/* What the known degrees leave of the world. If they do not divide it, a rule will say so. */
static int64_t ranks_left(const struct emu_search *search, const struct emu_strategy *strategy,
			  int64_t own)
{
	int64_t taken = emu_max(strategy->tp, 1) * emu_max(strategy->cp, 1) *
			emu_max(strategy->pp, 1) * emu_max(strategy->dp, 1) / emu_max(own, 1);

	return emu_max(search->job->cluster->world / taken, 1);
}

static int64_t next_tp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(ranks_left(search, strategy, last), last,
			   can(search, EMU_FEATURE_TP) ? 1024 : 1);
}

static int64_t next_cp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	bool able = can(search, EMU_FEATURE_CP) && emu_uses_flash(search->job);

	return next_factor(ranks_left(search, strategy, last), last, able ? 1024 : 1);
}

static int64_t next_pp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(ranks_left(search, strategy, last), last,
			   can(search, EMU_FEATURE_PP) ? EMU_MAX_STAGES : 1);
}

static int64_t next_dp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return last == EMU_AUTO ? ranks_left(search, strategy, 1) : END;
}

static int64_t next_ep(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(strategy->dp, last,
			   can(search, EMU_FEATURE_EP) ? emu_max(search->job->model.experts, 1) :
							 1);
}

static int64_t next_schedule(const struct emu_search *search, const struct emu_strategy *strategy,
			     int64_t last)
{
	if (last == EMU_AUTO)
		return strategy->chunks > 1 ? EMU_PIPELINE_INTERLEAVED : EMU_PIPELINE_1F1B;
	return last == EMU_PIPELINE_1F1B && strategy->pp > 1 && can(search, EMU_FEATURE_GPIPE) ?
		       EMU_PIPELINE_GPIPE :
		       END;
}

static int64_t next_chunks(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last)
{
	bool interleaved = strategy->schedule == EMU_PIPELINE_INTERLEAVED;
	bool able = interleaved || (strategy->schedule == EMU_AUTO && strategy->pp > 1 &&
				    can(search, EMU_FEATURE_INTERLEAVED));

	if (last != EMU_AUTO && !able)
		return END;
	return emu_next_chunks(search->job, strategy->pp, emu_max(last, interleaved)) ?: END;
}

static int64_t next_micro_batch(const struct emu_search *search,
				const struct emu_strategy *strategy, int64_t last)
{
	(void)search;
	return next_factor(strategy->global_batch / strategy->dp, last, INT64_MAX);
}

static int64_t next_swap(const struct emu_search *search, const struct emu_strategy *strategy,
			 int64_t last)
{
	if (!search->swaps)
		return last == EMU_AUTO ? 0 : END;
	return next_factor(emu_micro_batches(strategy), last, INT64_MAX);
}

static bool runs_zero(const struct emu_search *search, const struct emu_strategy *strategy,
		      int64_t zero)
{
	if (strategy->dp * strategy->cp == 1)
		return !zero;
	if (!zero)
		return search->job->stack.zero < 2;
	/* In a pipeline, 2 and 3 are the same. */
	if (strategy->pp > 1 && zero >= 2)
		return zero == 3 && can(search, EMU_FEATURE_SHARDED_PP);
	return can(search, EMU_FEATURE_ZERO1 + zero - 1);
}

static int64_t next_zero(const struct emu_search *search, const struct emu_strategy *strategy,
			 int64_t last)
{
	while (++last <= 3)
		if (runs_zero(search, strategy, last))
			return last;
	return END;
}

/* Over all replicas, or those of one node. */
static int64_t next_shards(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last)
{
	int64_t all = strategy->zero ? strategy->dp * strategy->cp : 1;
	int64_t local = search->job->cluster->ranks_per_node / strategy->tp;

	if (last == EMU_AUTO)
		return all;
	return last > local && local > 1 && !(all % local) && !(local % strategy->cp) ? local : END;
}

static int64_t next_recompute(const struct emu_search *search, const struct emu_strategy *strategy,
			      int64_t last)
{
	const struct emu_job *job = search->job;
	bool selects = job->stack.selective != EMU_RECOMPUTE_SELECTIVE || !emu_uses_flash(job);

	(void)strategy;
	if (last == EMU_AUTO || last == EMU_RECOMPUTE_FULL)
		return last == EMU_AUTO ? EMU_RECOMPUTE_NONE : END;
	return last == EMU_RECOMPUTE_NONE && selects ? EMU_RECOMPUTE_SELECTIVE : EMU_RECOMPUTE_FULL;
}

static int64_t next_sequence_parallel(const struct emu_search *search,
				      const struct emu_strategy *strategy, int64_t last)
{
	return last < (strategy->tp > 1 && can(search, EMU_FEATURE_SP)) ? last + 1 : END;
}

#define DIMENSION(key)                                         \
	{                                                      \
		offsetof(struct emu_strategy, key), next_##key \
	}

static const struct dimension degrees[] = { DIMENSION(tp), DIMENSION(cp), DIMENSION(pp),
					    DIMENSION(dp), DIMENSION(ep) };

/* The chunks come first, since the layers are dealt anew whenever they change. */
static const struct dimension details[] = {
	DIMENSION(chunks),	DIMENSION(schedule),
	DIMENSION(micro_batch), DIMENSION(swap),
	DIMENSION(zero),	DIMENSION(shards),
	DIMENSION(recompute),	DIMENSION(sequence_parallel),
};

/* Like an odometer. */
static bool advance(const struct emu_search *search, const struct dimension *dimensions,
		    size_t count, const struct emu_strategy *wishes, struct emu_strategy *strategy,
		    size_t *depth)
{
	bool backs = *depth == count;

	for (*depth -= backs; *depth < count;) {
		const struct dimension *dimension = &dimensions[*depth];
		int64_t *value = (int64_t *)((char *)strategy + dimension->offset);
		int64_t wish = *(const int64_t *)((const char *)wishes + dimension->offset);

		*value = wish == EMU_AUTO ? dimension->next(search, strategy, *value) :
			 backs		  ? END :
					    wish;
		backs = *value == END;
		if (backs)
			*value = wish;
		if (backs && !*depth)
			return false;
		*depth += backs ? -1 : 1;
	}
	return true;
}

bool emu_next_degrees(const struct emu_search *search, const struct emu_strategy *wishes,
		      struct emu_strategy *strategy, size_t *depth)
{
	return advance(search, degrees, EMU_LENGTH(degrees), wishes, strategy, depth);
}

bool emu_next_details(const struct emu_search *search, const struct emu_strategy *wishes,
		      struct emu_strategy *strategy, size_t *depth)
{
	return advance(search, details, EMU_LENGTH(details), wishes, strategy, depth);
}
