// SPDX-License-Identifier: MIT
/* The collectives that only move data. */
#include "shim/client.h"
#include "shim/gloo/operation.h"
#include "shim/gloo/symbols.h"
#include "shim/real/exchange.h"
#include "shim/torch.h"
#include "shim/values/answer.h"

/* One collective, as each of the functions below describes it. */
struct movement {
	struct operation operation;
	struct tiling result; /* its size is 0 if the real rank receives nothing */
};

/* Also runs when Gloo throws. */
static void leave(struct movement **movement)
{
	tiling_close(&(*movement)->result);
	operation_abandon(&(*movement)->operation);
}

/* Without a group, Gloo is left to itself. */
static void run(struct movement *described, void (*original)(void *options), void *options)
{
	__attribute__((cleanup(leave))) struct movement *movement = described;

	if (!movement->operation.group) {
		original(options);
		return;
	}
	if (movement->result.landing.size)
		landing_open(&movement->result.landing);
	operation_start(&movement->operation);
	original(options);
	operation_override(&movement->operation, movement->result.landing.start,
			   movement->result.landing.size);
	operation_end(&movement->operation);
}

static struct movement movement_of(struct group *group, enum emu_op_kind kind, uint32_t tag,
				   int root, size_t bytes)
{
	struct emu_op op = { .kind = kind, .root = root, .bytes = bytes };

	return (struct movement){ .operation = { .group = group, .op = op, .tag = tag } };
}

static struct tiling copies_of(const struct gloo_buffer *out, const void *block, size_t size)
{
	return tiling_of(out->memory, out->size, block, size);
}

/* The result is there already. */
static struct tiling kept(const struct gloo_buffer *out)
{
	return (struct tiling){ .landing = { .start = out->memory, .size = out->size } };
}

static struct exchange exchange_of(const struct movement *movement)
{
	return (struct exchange){ movement->operation.group->company, movement->operation.tag };
}

static bool replay(struct movement *movement, const struct gloo_buffer *out)
{
	const struct answer *answer =
		answer_replayed(movement->operation.op.kind, out->size, false);

	if (answer) {
		memcpy(out->memory, answer->data, out->size);
		movement->operation.invented = INVENTED_REPLAYED;
	}
	return answer;
}

/* @group is NULL if it is untouched. */
static void note_if_true(enum emu_op_kind kind, const struct group *group,
			 const struct gloo_context *context, int root,
			 const struct gloo_buffer *out)
{
	if (root == context->rank || !connected() ||
	    (group && !company_fellow(group->company, root)))
		return;
	answer_came(kind, out->size, false);
	if (answer_is_recorded(kind, out->size, false))
		answer_record(kind, out->memory, out->size);
}

INTERPOSE(void, broadcast, GLOO_BROADCAST, void *opaque)
{
	const struct gloo_broadcast *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		const struct gloo_buffer *out = options->out;

		verify_buffer(group, out, "BroadcastOptions");
		torch_verify(out->size == options->count * options->width, "BroadcastOptions");
		movement = movement_of(group, EMU_OP_BROADCAST, options->tag, options->root,
				       out->size);
		if (options->root != (int)group->rank) {
			movement.result = kept(out);
			if (!company_fellow(group->company, options->root) &&
			    !replay(&movement, out))
				movement.operation.invented = INVENTED_KEPT;
		}
		if (group->company)
			exchange_broadcast(exchange_of(&movement), options->root,
					   options->in && options->root == (int)group->rank ?
						   options->in->memory :
						   out->memory,
					   out->size);
	}
	run(&movement, ORIGINAL(broadcast), opaque);
	note_if_true(EMU_OP_BROADCAST, group, options->context.get, options->root, options->out);
}

INTERPOSE(void, gather, GLOO_GATHER, void *opaque)
{
	const struct gloo_gather *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		const struct gloo_buffer *in = options->in;

		verify_buffer(group, in, "GatherOptions");
		movement = movement_of(group, EMU_OP_GATHER, options->tag, options->root,
				       in->size * group->ranks);
		if (options->root == (int)group->rank) {
			verify_buffer(group, options->out, "GatherOptions");
			movement.result = group->company ?
						  kept(options->out) :
						  copies_of(options->out, in->memory, in->size);
		}
		if (company_fellow(group->company, options->root))
			exchange_gather(
				exchange_of(&movement), options->root, in->memory,
				(struct blocks){ movement.result.landing.start, .size = in->size });
	}
	run(&movement, ORIGINAL(gather), opaque);
}

static void scatter_among_real(struct movement *movement, const struct gloo_scatter *options)
{
	const struct group *group = movement->operation.group;
	const void *blocks[MAX_REAL_RANKS];

	for (uint32_t i = 0; options->root == (int)group->rank && i < group->company->count; i++) {
		torch_verify(VECTOR_SIZE(options->in) == group->ranks, "ScatterOptions");
		blocks[i] = options->in.begin[group->company->fellows[i].place]->memory;
	}
	exchange_scatter(exchange_of(movement), options->root, blocks, options->out->memory,
			 options->out->size);
}

INTERPOSE(void, scatter, GLOO_SCATTER, void *opaque)
{
	const struct gloo_scatter *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		enum number_format format = group_find_issue(group, options->tag).format;
		const struct gloo_buffer *out = options->out;

		verify_buffer(group, out, "ScatterOptions");
		movement = movement_of(group, EMU_OP_SCATTER, options->tag, options->root,
				       out->size * group->ranks);
		movement.result = kept(out);
		if (company_fellow(group->company, options->root)) {
			scatter_among_real(&movement, options);
		} else if (options->root != (int)group->rank && !replay(&movement, out)) {
			movement.result = noise_tiling(out->memory, out->size, format);
			movement.operation.invented = format ? INVENTED_NOISE : INVENTED_ZEROS;
		}
	}
	run(&movement, ORIGINAL(scatter), opaque);
	note_if_true(EMU_OP_SCATTER, group, options->context.get, options->root, options->out);
}

/* Gloo puts the real rank's own block in place before it receives any other. */
static struct movement gathered(struct group *group, enum emu_op_kind kind, uint32_t tag,
				const struct gloo_buffer *in, const struct gloo_buffer *out)
{
	struct movement movement = movement_of(group, kind, tag, 0, out->size);
	const struct blocks blocks = { out->memory, .size = out->size / group->ranks };
	const char *own = out->memory + group->rank * blocks.size;

	movement.result = group->company ? kept(out) : copies_of(out, own, blocks.size);
	if (group->company && kind == EMU_OP_ALL_TO_ALL)
		exchange_all_to_all(exchange_of(&movement),
				    (struct blocks){ in->memory, .size = blocks.size }, blocks);
	else if (group->company)
		exchange_gather(exchange_of(&movement), group->ranks, in ? in->memory : own,
				blocks);
	return movement;
}

INTERPOSE(void, all_gather, GLOO_ALL_GATHER, void *opaque)
{
	const struct gloo_exchange *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group)
		verify_buffer(group, options->out, "AllgatherOptions");
	/* Gloo throws if the sizes disagree, which is the job's to handle. */
	if (group && options->out->size &&
	    (!options->in || options->in->size * group->ranks == options->out->size))
		movement =
			gathered(group, EMU_OP_ALL_GATHER, options->tag, options->in, options->out);
	run(&movement, ORIGINAL(all_gather), opaque);
}

/* Only sparse reductions use this, and the peers' tensors are like the real rank's. */
INTERPOSE(void, all_gather_v, GLOO_ALL_GATHER_V, void *opaque)
{
	const struct gloo_all_gather_v *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		verify_buffer(group, options->out, "AllgathervOptions");
		torch_verify(VECTOR_SIZE(options->counts) == group->ranks, "AllgathervOptions");
		for (const size_t *count = options->counts.begin; count < options->counts.end;
		     count++)
			if (*count != *options->counts.begin)
				unsupported("an all-gather of blocks that "
					    "differ in size cannot be played");
	}
	if (group && options->out->size)
		movement = gathered(group, EMU_OP_ALL_GATHER_V, options->tag, options->in,
				    options->out);
	run(&movement, ORIGINAL(all_gather_v), opaque);
}

INTERPOSE(void, all_to_all, GLOO_ALL_TO_ALL, void *opaque)
{
	const struct gloo_exchange *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		verify_buffer(group, options->in, "AlltoallOptions");
		verify_buffer(group, options->out, "AlltoallOptions");
	}
	if (group && options->in->size == options->out->size && !(options->in->size % group->ranks))
		movement =
			gathered(group, EMU_OP_ALL_TO_ALL, options->tag, options->in, options->out);
	run(&movement, ORIGINAL(all_to_all), opaque);
}

/* Each peer sends what the real rank sends itself, cut or repeated to the size that is expected. */
static struct movement exchanged_unevenly(struct group *group,
					  const struct gloo_all_to_all_v *options)
{
	const struct gloo_buffer *in = options->in, *out = options->out;
	size_t own = options->in_lengths.begin[group->rank];
	struct movement movement = movement_of(group, EMU_OP_ALL_TO_ALL, options->tag, 0,
					       in->size > out->size ? in->size : out->size);

	if (group->company) {
		movement.result = kept(out);
		exchange_all_to_all(exchange_of(&movement),
				    (struct blocks){ in->memory, 0, options->in_offsets.begin,
						     options->in_lengths.begin },
				    (struct blocks){ out->memory, 0, options->out_offsets.begin,
						     options->out_lengths.begin });
		return movement;
	}
	if (own)
		movement.result =
			copies_of(out, in->memory + options->in_offsets.begin[group->rank], own);
	else
		movement.result = copies_of(out, in->memory, in->size);
	movement.result.starts = options->out_offsets.begin;
	movement.result.nr_starts = group->ranks;
	for (uint32_t rank = 0; rank < group->ranks; rank++)
		if (options->out_lengths.begin[rank] != own)
			movement.operation.invented = in->size ? INVENTED_ECHO : INVENTED_ZEROS;
	return movement;
}

INTERPOSE(void, all_to_all_v, GLOO_ALL_TO_ALL_V, void *opaque)
{
	const struct gloo_all_to_all_v *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		verify_buffer(group, options->in, "AlltoallvOptions");
		verify_buffer(group, options->out, "AlltoallvOptions");
		torch_verify(VECTOR_SIZE(options->in_offsets) == group->ranks &&
				     VECTOR_SIZE(options->out_lengths) == group->ranks,
			     "AlltoallvOptions");
	}
	if (group &&
	    options->in_lengths.begin[group->rank] == options->out_lengths.begin[group->rank])
		movement = exchanged_unevenly(group, options);
	run(&movement, ORIGINAL(all_to_all_v), opaque);
}

INTERPOSE(void, barrier, GLOO_BARRIER, void *opaque)
{
	const struct gloo_barrier *options = opaque;
	struct group *group = group_with_peers(&options->context);
	struct movement movement = {};

	if (group) {
		verify_buffer(group, options->buffer, "BarrierOptions");
		movement = movement_of(group, EMU_OP_BARRIER, options->tag, 0, 0);
		if (group->company)
			exchange_gather(exchange_of(&movement), group->ranks, "",
					(struct blocks){ (char[1]){}, .size = 0 });
	}
	run(&movement, ORIGINAL(barrier), opaque);
}
