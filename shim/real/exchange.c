// SPDX-License-Identifier: MIT
#include "shim/real/exchange.h"

#include "shim/client.h"
#include "shim/real/post.h"
#include "shim/values/tiling.h"

static const struct fellow *oneself(struct exchange exchange)
{
	return &exchange.company->fellows[exchange.company->own];
}

static void send_to(struct exchange exchange, const struct fellow *fellow, const void *data,
		    size_t size)
{
	post_letter(fellow->rank, post_key(exchange.company->key, exchange.tag), data, size);
}

static struct letter *take_from(struct exchange exchange, const struct fellow *fellow)
{
	return post_take(fellow->rank, post_key(exchange.company->key, exchange.tag));
}

static struct letter *take_exactly(struct exchange exchange, const struct fellow *fellow,
				   size_t size)
{
	struct letter *letter = take_from(exchange, fellow);

	if (letter->size != size)
		refuse("real ranks %u and %u are in different operations, or give them different sizes",
		       cluster.rank, fellow->rank);
	return letter;
}

static void take_into(struct exchange exchange, const struct fellow *fellow, void *data,
		      size_t size)
{
	struct letter *letter = take_exactly(exchange, fellow, size);

	if (size)
		memcpy(data, letter->data, size);
	letter_free(letter);
}

struct slice {
	char *memory;
	size_t size;
};

static struct slice slice_of(struct exchange exchange, const struct fellow *fellow, void *values,
			     size_t count, size_t width)
{
	size_t index = fellow - exchange.company->fellows, parts = exchange.company->count;
	size_t first = count * index / parts, end = count * (index + 1) / parts;

	return (struct slice){ (char *)values + first * width, (end - first) * width };
}

/* Each reduces one slice for all, so that they get the same bits. */
void exchange_reduce(struct exchange exchange, struct fold *fold, void *values, size_t count)
{
	struct slice own = slice_of(exchange, oneself(exchange), values, count, fold->width);

	fold->ranks = oneself(exchange)->weight;
	fold_prepare(fold, count);
	fold->run(fold, values, count);
	for_each_other_fellow(fellow, exchange.company) {
		struct slice slice = slice_of(exchange, fellow, values, count, fold->width);

		send_to(exchange, fellow, slice.memory, slice.size);
	}
	for_each_other_fellow(fellow, exchange.company) {
		struct letter *letter = take_exactly(exchange, fellow, own.size);

		fold->apply(fold, own.memory, own.memory, letter->data, own.size / fold->width);
		letter_free(letter);
	}
	for_each_other_fellow(fellow, exchange.company)
		send_to(exchange, fellow, own.memory, own.size);
	for_each_other_fellow(fellow, exchange.company) {
		struct slice slice = slice_of(exchange, fellow, values, count, fold->width);

		take_into(exchange, fellow, slice.memory, slice.size);
	}
}

void exchange_broadcast(struct exchange exchange, uint32_t root, void *data, size_t size)
{
	const struct fellow *source =
		company_fellow(exchange.company, root) ?: exchange.company->fellows;

	if (source != oneself(exchange)) {
		take_into(exchange, source, data, size);
		return;
	}
	for_each_other_fellow(fellow, exchange.company)
		send_to(exchange, fellow, data, size);
}

static struct slice block_of(struct blocks blocks, uint32_t place)
{
	if (blocks.offsets)
		return (struct slice){ blocks.memory + blocks.offsets[place],
				       blocks.lengths[place] };
	return (struct slice){ blocks.memory + place * blocks.size, blocks.size };
}

/* Into the block of each rank that @fellow stands for, cut or repeated to its size. */
static void spread(struct exchange exchange, const struct fellow *fellow, const void *data,
		   size_t size, struct blocks out)
{
	const struct company *company = exchange.company;

	for (uint32_t place = 0; place < company->ranks; place++) {
		struct slice block = block_of(out, place);
		struct tiling copies = tiling_of(block.memory, block.size, data, size);

		if (&company->fellows[company->mirrors[place]] == fellow)
			tiling_fill(&copies);
	}
}

static void spread_all(struct exchange exchange, const void *own, size_t size, struct blocks out)
{
	spread(exchange, oneself(exchange), own, size, out);
	for_each_other_fellow(fellow, exchange.company) {
		struct letter *letter = take_from(exchange, fellow);

		spread(exchange, fellow, letter->data, letter->size, out);
		letter_free(letter);
	}
}

void exchange_gather(struct exchange exchange, uint32_t root, const void *in, struct blocks out)
{
	size_t size = block_of(out, oneself(exchange)->place).size;
	bool all = root == exchange.company->ranks;

	for_each_other_fellow(fellow, exchange.company) {
		if (all || fellow->place == root)
			send_to(exchange, fellow, in, size);
	}
	if (all || oneself(exchange)->place == root)
		spread_all(exchange, in, size, out);
}

void exchange_scatter(struct exchange exchange, uint32_t root, const void *const *in, void *out,
		      size_t size)
{
	if (oneself(exchange)->place != root) {
		take_into(exchange, company_fellow(exchange.company, root), out, size);
		return;
	}
	for_each_other_fellow(fellow, exchange.company)
		send_to(exchange, fellow, in[fellow - exchange.company->fellows], size);
}

void exchange_all_to_all(struct exchange exchange, struct blocks in, struct blocks out)
{
	struct slice own = block_of(in, oneself(exchange)->place);

	for_each_other_fellow(fellow, exchange.company) {
		struct slice block = block_of(in, fellow->place);

		send_to(exchange, fellow, block.memory, block.size);
	}
	spread_all(exchange, own.memory, own.size, out);
}
