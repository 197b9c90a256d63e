// SPDX-License-Identifier: MIT
/*
 * All-reduce and reduce. Gloo applies its operator once to each segment of the tensor, in order
 * and round the end, but for those that it sends first. We fold a segment in that place, and the
 * rest while the finished segments would have been copied in.
 */
#include <string.h>

#include "shim/gloo/operation.h"
#include "shim/gloo/symbols.h"
#include "shim/torch.h"
#include "shim/real/exchange.h"
#include "shim/values/landing.h"

#define MAX_WIDTH 16

struct reduction {
	struct operation operation;
	struct landing landing;
	struct fold fold;
	struct gloo_operator *in_options, original;
	size_t next, left; /* the offset of what has yet to be folded, and its size */
};

static _Thread_local struct reduction *running;

static void apply_original(const struct fold *fold, void *to, const void *a, const void *b,
			   size_t count)
{
	const struct reduction *reduction = emu_container_of(fold, struct reduction, fold);

	reduction->original.invoke(&reduction->original, &to, &a, &b, &count);
}

static void fold_next(struct reduction *reduction, size_t length)
{
	size_t size = reduction->landing.size, width = reduction->fold.width;

	length = (length + width - 1) / width * width;
	while (length && reduction->left) {
		size_t offset = reduction->next;
		size_t part = emu_min((int64_t)emu_min(length, reduction->left), size - offset);

		reduction->fold.run(&reduction->fold, reduction->landing.start + offset,
				    part / width);
		reduction->next = (offset + part) % size;
		reduction->left -= part;
		length -= part;
	}
}

static void fold_segment(const struct gloo_operator *self, void **to, const void **a,
			 const void **b, size_t *count)
{
	struct reduction *reduction = running;
	size_t offset = (char *)*to - reduction->landing.start;

	(void)self, (void)a, (void)b;
	if (reduction->left == reduction->landing.size)
		reduction->next = offset;
	torch_verify(offset == reduction->next && offset < reduction->landing.size, "Gloo's ring");
	fold_next(reduction, *count * reduction->fold.width);
}

static void fold_instead(struct landing *landing, size_t offset, size_t length)
{
	struct reduction *reduction = emu_container_of(landing, struct reduction, landing);

	(void)offset;
	/* If it is another's, the worker may still be folding. It does the rest at the end. */
	if (!landing->shared)
		fold_next(reduction, length);
	if (landing->shared || !reduction->left)
		landing->arrived = NULL;
}

static void start_reduction(struct reduction *reduction, struct gloo_operator *operation,
			    const struct gloo_buffer *buffer)
{
	const struct emu_op *op = &reduction->operation.op;
	const struct group *group = reduction->operation.group;
	size_t count = op->bytes / emu_max(op->width, 1u);

	reduction->in_options = operation;
	reduction->original = *operation;
	reduction->fold = (struct fold){ .apply = apply_original,
					 .identity = operation->function,
					 .width = op->width,
					 .ranks = group->ranks };
	if (group->company) {
		exchange_reduce((struct exchange){ group->company, reduction->operation.tag },
				&reduction->fold, buffer->memory, count);
		reduction->fold.ranks = 1;
	}
	operation_start(&reduction->operation);
	fold_prepare(&reduction->fold, count);
	reduction->left = buffer->size;
	reduction->landing = (struct landing){ .start = buffer->memory,
					       .size = buffer->size,
					       .arrived = fold_instead };
	landing_open(&reduction->landing);
	operation->invoke = fold_segment;
	running = reduction;
}

/* Also runs when Gloo throws. */
static void leave_reduction(struct reduction *reduction)
{
	landing_close(&reduction->landing);
	operation_abandon(&reduction->operation);
	if (reduction->in_options)
		*reduction->in_options = reduction->original;
}

static void end_reduction(struct reduction *reduction, bool has_result)
{
	landing_close(&reduction->landing);
	if (has_result)
		fold_next(reduction, reduction->left);
	operation_override(&reduction->operation, reduction->landing.start,
			   has_result ? reduction->landing.size : 0);
	operation_end(&reduction->operation);
}

static bool describes(const struct gloo_buffer *buffer, size_t count, size_t width)
{
	return width && width <= MAX_WIDTH && buffer->size == count * width;
}

/* A list of tensors is first reduced among themselves, and then all get the result. */
static void reduce_list(const struct gloo_all_reduce *options, const gloo_buffers *list)
{
	for (struct gloo_buffer **other = list->begin + 1; other < list->end; other++) {
		void *to = (*list->begin)->memory;
		const void *a = to, *b = (*other)->memory;
		size_t count = options->count;

		options->operation.invoke(&options->operation, &to, &a, &b, &count);
	}
}

static void copy_to_list(const gloo_buffers *list)
{
	for (struct gloo_buffer **other = list->begin + 1; other < list->end; other++)
		memcpy((*other)->memory, (*list->begin)->memory, (*other)->size);
}

struct whole_list {
	gloo_buffers *in_options, list;
};

static void restore_list(struct whole_list *whole)
{
	*whole->in_options = whole->list;
}

INTERPOSE(void, all_reduce, GLOO_ALL_REDUCE, struct gloo_all_reduce *options)
{
	__attribute__((cleanup(restore_list))) struct whole_list whole = { &options->out,
									   options->out };
	__attribute__((cleanup(leave_reduction))) struct reduction reduction = {};
	struct group *group = group_with_peers(&options->context);
	const struct gloo_buffer *buffer;

	if (group)
		torch_verify(options->max_segment == GLOO_MAX_SEGMENT && options->algorithm <= 1 &&
				     !VECTOR_SIZE(options->in) && VECTOR_SIZE(options->out),
			     "AllreduceOptions");
	if (!group || !options->count) {
		ORIGINAL(all_reduce)(options);
		return;
	}
	buffer = *options->out.begin;
	verify_buffer(group, buffer, "AllreduceOptions");
	torch_verify(describes(buffer, options->count, options->width), "AllreduceOptions");

	reduce_list(options, &whole.list);
	options->out.end = options->out.begin + 1;
	reduction.operation = (struct operation){
		.group = group,
		.op = { .kind = EMU_OP_ALL_REDUCE, .bytes = buffer->size, .width = options->width },
		.tag = options->tag,
	};
	start_reduction(&reduction, &options->operation, buffer);
	ORIGINAL(all_reduce)(options);
	end_reduction(&reduction, true);
	copy_to_list(&whole.list);
}

INTERPOSE(void, reduce, GLOO_REDUCE, struct gloo_reduce *options)
{
	__attribute__((cleanup(leave_reduction))) struct reduction reduction = {};
	struct group *group = group_with_peers(&options->context);

	if (group)
		torch_verify(options->max_segment == GLOO_MAX_SEGMENT && !options->in,
			     "ReduceOptions");
	if (!group || !options->count) {
		ORIGINAL(reduce)(options);
		return;
	}
	verify_buffer(group, options->out, "ReduceOptions");
	torch_verify(describes(options->out, options->count, options->width), "ReduceOptions");

	reduction.operation = (struct operation){
		.group = group,
		.op = { .kind = EMU_OP_REDUCE,
			.root = options->root,
			.bytes = options->out->size,
			.width = options->width },
		.tag = options->tag,
	};
	start_reduction(&reduction, &options->operation, options->out);
	ORIGINAL(reduce)(options);
	end_reduction(&reduction, options->root == (int)group->rank);
}
