// SPDX-License-Identifier: MIT
#include "libemu/predict/dealing.h"

#include <math.h>

#include "libemu/core/platform.h"

enum emu_dealing emu_dealing_of(const struct emu_job *job, int64_t pp, int64_t chunks)
{
	int64_t depth = emu_model_depth(&job->model), pieces = pp * chunks;

	if (job->stack.dealing != EMU_DEALING_EITHER)
		return job->stack.dealing;
	return depth % pieces && !((depth + 2) % pieces) ? EMU_DEALING_PADDED : EMU_DEALING_EQUAL;
}

int64_t emu_dealt_layers(const struct emu_job *job, int64_t pp, int64_t chunks)
{
	return emu_model_depth(&job->model) +
	       (emu_dealing_of(job, pp, chunks) == EMU_DEALING_PADDED ? 2 : 0);
}

/* Frameworks are told the layers of a chunk, and not every number of chunks follows from one. */
int64_t emu_next_chunks(const struct emu_job *job, int64_t pp, int64_t after)
{
	int64_t depth = emu_model_depth(&job->model);

	for (int64_t chunks = after + 1; chunks == 1 || pp * chunks <= depth + 2; chunks++) {
		enum emu_dealing dealing = emu_dealing_of(job, pp, chunks);
		int64_t units = emu_dealt_layers(job, pp, chunks), pieces = pp * chunks;

		if (chunks == 1 || (dealing == EMU_DEALING_EQUAL ?
					    !(units % pieces) :
					    emu_div_up(units, emu_div_up(units, pieces)) == pieces))
			return chunks;
	}
	return 0;
}

/* The layers in the first @pieces of the stages times chunks. Early ones get the remainder. */
static int64_t layers_before(const struct emu_deal_terms *terms, int64_t pieces)
{
	int64_t all = terms->stages * terms->chunks, ends = terms->dealing == EMU_DEALING_PADDED;
	int64_t units = terms->depth + 2 * ends;
	int64_t before = pieces * (units / all) + emu_min(pieces, units % all) - ends;

	/* A stage takes layers until it has more than its share. */
	if (terms->dealing == EMU_DEALING_BALANCED && pieces)
		before = emu_max(pieces * (1000 * terms->depth + terms->head) / (1000 * all) + 1,
				 pieces);
	return emu_min(emu_max(before, 0), terms->depth);
}

void emu_deal_chunk(const struct emu_deal *deal, uint32_t stage, uint32_t chunk,
		    double parts[EMU_PARTS])
{
	const struct emu_deal_terms *terms = &deal->terms;
	int64_t piece = chunk * terms->stages + stage;
	int64_t first = layers_before(terms, piece), end = layers_before(terms, piece + 1);
	int64_t lower = emu_min(end, terms->lower) - emu_min(first, terms->lower);

	parts[EMU_PART_EMBEDDING] += !piece;
	parts[EMU_PART_LOWER] += lower;
	parts[EMU_PART_UPPER] += end - first - lower;
	parts[EMU_PART_HEAD] += piece + 1 == terms->stages * terms->chunks;
}

static bool is_same_hand(const struct emu_hand *a, const struct emu_hand *b)
{
	for (enum emu_part part = 0; part < EMU_PARTS; part++)
		if (a->parts[part] != b->parts[part])
			return false;
	return true;
}

void emu_deal(struct emu_deal *deal, const struct emu_job *job, const struct emu_strategy *strategy)
{
	const struct emu_model *model = &job->model;
	struct emu_deal_terms terms = {
		strategy->pp, strategy->chunks, emu_layer_shape_of(model, EMU_PART_LOWER).count,
		emu_model_depth(model),
		.dealing = emu_dealing_of(job, strategy->pp, strategy->chunks)
	};

	if (terms.dealing == EMU_DEALING_BALANCED)
		terms.head = llround(1000.0 * model->vocab * model->hidden /
				     emu_layer_parameters(model, EMU_PART_UPPER, true));
	if (!memcmp(&terms, &deal->terms, sizeof(terms)))
		return;
	deal->terms = terms;
	deal->nr_hands = 0;
	for (uint32_t stage = 0; stage < terms.stages; stage++) {
		struct emu_hand hand = { .first = stage };
		uint32_t i = 0;

		for (uint32_t chunk = 0; chunk < terms.chunks; chunk++)
			emu_deal_chunk(deal, stage, chunk, hand.parts);
		while (i < deal->nr_hands && !is_same_hand(&deal->hands[i], &hand))
			i++;
		if (i == deal->nr_hands)
			deal->hands[deal->nr_hands++] = hand;
		deal->hands[i].count++;
		deal->hand_of[stage] = (uint16_t)i;
	}
}
