// SPDX-License-Identifier: MIT
/*
 * Inputs, and the outputs that they call for. Values are chosen so that every partial result among
 * eight ranks is exact in every type: the order of a reduction then does not matter, and N equal
 * contributions reduced one by one give what multiplying by N does.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "selftests/rig/floats.h"
#include "selftests/rig/programs/collectives.h"

/* A block repeats after this many elements. No chunk's size is a multiple of it. */
#define PERIOD 251
/* Fills outputs, and the bytes after them. It is a finite number in every type. */
#define POISON 0x55
#define GUARD 64
#define EXACT_RANKS 8

/* Which block of which rank's input. */
struct source {
	int rank;
	size_t block;
};

enum {
	ALL_RANKS = -1,
	UNKNOWN = -2,
};

size_t element_size(ncclDataType_t type)
{
	static const uint8_t sizes[] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };

	return sizes[type];
}

static bool is_real(ncclDataType_t type)
{
	return type >= ncclFloat16;
}

static bool is_narrow(ncclDataType_t type)
{
	return is_real(type) && element_size(type) < sizeof(float);
}

static bool is_signed(ncclDataType_t type)
{
	return type == ncclInt8 || type == ncclInt32 || type == ncclInt64;
}

static struct format format_of(ncclDataType_t type)
{
	if (type == ncclFloat16 || type == ncclBfloat16)
		return type == ncclFloat16 ? FLOAT16 : BFLOAT16;
	return type == ncclFloat8e4m3 ? E4M3 : E5M2;
}

void element_store(ncclDataType_t type, void *to, double value)
{
	uint64_t bits;

	if (type == ncclFloat64)
		memcpy(&bits, &value, sizeof(bits));
	else if (type == ncclFloat32)
		bits = (union float_bits){ value }.bits;
	else
		bits = is_real(type) ? format_encode(format_of(type), value) : (int64_t)value;
	memcpy(to, &bits, element_size(type));
}

static double load_real(ncclDataType_t type, const void *from)
{
	uint64_t bits = 0;
	double value;

	memcpy(&bits, from, element_size(type));
	memcpy(&value, &bits, sizeof(value));
	if (is_narrow(type))
		return format_decode(format_of(type), bits);
	return type == ncclFloat32 ? (union float_bits){ .bits = bits }.value : value;
}

static uint32_t hash(uint32_t seed, uint32_t value)
{
	seed = (seed ^ value) * 0x9e3779b1;
	seed = (seed ^ seed >> 15) * 0x85ebca6b;
	return seed ^ seed >> 13;
}

static double input_value(const struct call *call, unsigned int seed, struct source source,
			  size_t index)
{
	uint32_t common = hash(hash(hash(1, seed), source.block), index);
	uint32_t own = hash(common, options.distinct ? source.rank : 0);
	double sign = own & 0x100 ? -1 : 1;

	if (!is_real(call->type))
		return ((int)(own % 200) - 100) | (call->operation == ncclProd);
	if (call->operation == ncclProd)
		return call->ranks <= EXACT_RANKS && own & 1 ? 2 * sign : sign;
	if (is_narrow(call->type))
		return sign * (1 << common % 3);
	return sign * (1 + own % 100);
}

static double reduce_reals(const struct call *call, unsigned int seed, size_t block, size_t index)
{
	double result = input_value(call, seed, (struct source){ 0, block }, index);

	for (int rank = 1; rank < call->ranks; rank++) {
		double value = input_value(call, seed, (struct source){ rank, block }, index);

		if (call->operation == ncclMax || call->operation == ncclMin)
			result = (value > result) == (call->operation == ncclMax) ? value : result;
		else
			result = call->operation == ncclProd ? result * value : result + value;
	}
	if (call->operation == ncclAvg)
		return result / call->ranks;
	return call->operation >= PREMUL ? result * FACTOR : result;
}

/* Wraps @value as @type would, and extends it again. */
static __int128 wrap(ncclDataType_t type, uint64_t value)
{
	unsigned int unused = 64 - 8 * element_size(type);

	if (is_signed(type))
		return (int64_t)(value << unused) >> unused;
	return value << unused >> unused;
}

static uint64_t reduce_integers(const struct call *call, unsigned int seed, size_t block,
				size_t index)
{
	__int128 result = 0, first = 0;

	for (int rank = 0; rank < call->ranks; rank++) {
		int64_t raw = input_value(call, seed, (struct source){ rank, block }, index);
		__int128 value = wrap(call->type, raw);

		if (!rank)
			result = first = value;
		else if (call->operation == ncclMax || call->operation == ncclMin)
			result = (value > result) == (call->operation == ncclMax) ? value : result;
		else if (call->operation == ncclProd)
			result = wrap(call->type, (uint64_t)result * (uint64_t)value);
		else
			result = wrap(call->type, result + value);
	}
	/* A real average divides a sum that has wrapped. An emulated one keeps the value. */
	if (call->operation == ncclAvg)
		return options.id_file ? result / call->ranks : first;
	return call->operation >= PREMUL ? result * FACTOR : result;
}

/* Writes the first period of a block, and returns its size. */
static size_t make_period(const struct call *call, unsigned int seed, struct source source,
			  char *to)
{
	size_t size = element_size(call->type), count = MIN(call->count, PERIOD);

	for (size_t i = 0; i < count; i++, to += size) {
		if (source.rank != ALL_RANKS) {
			element_store(call->type, to, input_value(call, seed, source, i));
		} else if (is_real(call->type)) {
			element_store(call->type, to, reduce_reals(call, seed, source.block, i));
		} else {
			uint64_t bits = reduce_integers(call, seed, source.block, i);

			memcpy(to, &bits, size);
		}
	}
	return count * size;
}

static struct source source_of(const struct call *call, size_t block)
{
	int peer = call->root;

	switch (call->action) {
	case ALL_REDUCE:
	case REDUCE:
		return (struct source){ ALL_RANKS, 0 };
	case REDUCE_SCATTER:
		return (struct source){ ALL_RANKS, call->rank };
	case ALL_GATHER:
	case GATHER:
		return (struct source){ block, 0 };
	case ALL_TO_ALL:
		return (struct source){ block, call->rank };
	case SENDRECV:
		peer = (call->rank + call->ranks - call->shift % call->ranks) % call->ranks;
		break;
	case RECV:
		peer = call->peer;
		break;
	default:
		break;
	}
	if (peer != call->rank && !options.id_file)
		peer = UNKNOWN;
	return (struct source){ peer, call->action == SCATTER ? call->rank : 0 };
}

static size_t block_size(const struct call *call)
{
	return call->count * element_size(call->type);
}

static bool has_output(const struct call *call)
{
	if (call->action == REDUCE || call->action == GATHER)
		return call->rank == call->root;
	return call->action != SEND;
}

/* As in nccl-tests, a size is that of the larger buffer. */
void buffers_allocate(struct call *call, int rank, int ranks)
{
	enum action action = call->action;
	bool splits = action == REDUCE_SCATTER || action == SCATTER || action == ALL_TO_ALL;
	bool joins = action == ALL_GATHER || action == GATHER || action == ALL_TO_ALL;
	size_t blocks = splits || joins ? ranks : 1, size;

	call->rank = rank;
	call->ranks = ranks;
	call->count = call->bytes / element_size(call->type) / blocks;
	call->input_blocks = splits ? ranks : 1;
	call->output_blocks = joins ? ranks : 1;
	size = block_size(call);

	if (call->in_place) {
		CUDA(cudaMalloc((void **)&call->memory[0], blocks * size + GUARD));
		call->input = call->memory[0] + (joins ? rank * size : 0);
		call->output = call->memory[0] + (splits ? rank * size : 0);
		return;
	}
	CUDA(cudaMalloc((void **)&call->memory[0], call->input_blocks * size + GUARD));
	CUDA(cudaMalloc((void **)&call->memory[1], call->output_blocks * size + GUARD));
	call->input = call->memory[0];
	call->output = call->memory[1];
}

void buffers_free(struct call *call)
{
	CUDA(cudaFree(call->memory[0]));
	CUDA(cudaFree(call->memory[1]));
}

static char *allocate(size_t size)
{
	char *memory = malloc(size + 1);

	if (!memory)
		err(1, "cannot allocate %zu bytes", size);
	return memory;
}

static char *guard_of(const struct call *call)
{
	if (call->in_place)
		return call->memory[0] +
		       MAX(call->input_blocks, call->output_blocks) * block_size(call);
	return call->output + call->output_blocks * block_size(call);
}

void buffers_fill(const struct call *call, unsigned int seed)
{
	size_t size = block_size(call);
	char *host = allocate(call->input_blocks * size);

	for (size_t block = 0; block < call->input_blocks; block++) {
		char *start = host + block * size;
		size_t done = make_period(call, seed, (struct source){ call->rank, block }, start);

		for (; done < size; done *= 2)
			memcpy(start + done, start, MIN(done, size - done));
	}
	CUDA(cudaMemset(call->output, POISON, call->output_blocks * size));
	CUDA(cudaMemset(guard_of(call), POISON, GUARD));
	CUDA(cudaMemcpy(call->input, host, call->input_blocks * size, cudaMemcpyHostToDevice));
	CUDA(cudaDeviceSynchronize());
	free(host);
}

/* NCCL averages reals by scaling each input by a rounded 1/N, and so rounds N times. */
static bool is_close(const struct call *call, const char *found, const char *expected)
{
	ncclDataType_t type = call->type;
	int precision = is_narrow(type) ? format_of(type).mantissa_bits : 23;
	double largest = is_narrow(type) ? 4 : 100;

	return is_real(type) && call->operation == ncclAvg && !powerof2(call->ranks) &&
	       fabs(load_real(type, found) - load_real(type, expected)) <=
		       2 * largest / (1 << precision);
}

/* Returns the offset of the first wrong element, or the block's size. */
static size_t find_error(const struct call *call, unsigned int seed, struct source source,
			 const char *block)
{
	size_t element = element_size(call->type), size = block_size(call), period, at;
	char expected[PERIOD * sizeof(double)];

	if (source.rank == UNKNOWN) {
		for (at = 0; is_real(call->type) && at < size; at += element)
			if (!isfinite(load_real(call->type, block + at)))
				return at;
		return size;
	}
	period = make_period(call, seed, source, expected);
	for (size_t start = 0; start < size; start += period) {
		size_t length = MIN(period, size - start);

		if (!memcmp(block + start, expected, length))
			continue;
		for (at = 0; at < length; at += element)
			if (memcmp(block + start + at, expected + at, element) != 0 &&
			    !is_close(call, block + start + at, expected + at))
				return start + at;
	}
	return size;
}

static const char *check_blocks(const struct call *call, unsigned int seed, bool output)
{
	size_t size = block_size(call), blocks = output ? call->output_blocks : call->input_blocks;
	size_t element = element_size(call->type), block, at = size;
	char *host = allocate(blocks * size);
	static char problem[128];
	unsigned long bits = 0;

	CUDA(cudaMemcpy(host, output ? call->output : call->input, blocks * size,
			cudaMemcpyDeviceToHost));
	for (block = 0; block < blocks && at == size; block++)
		at = find_error(call, seed,
				output ? source_of(call, block) :
					 (struct source){ call->rank, block },
				host + block * size);
	if (at < size) {
		memcpy(&bits, host + (block - 1) * size + at, element);
		snprintf(problem, sizeof(problem), "element %zu of %s block %zu is wrong: %#lx",
			 at / element, output ? "output" : "input", block - 1, bits);
	}
	free(host);
	return at < size ? problem : NULL;
}

const char *buffers_check(const struct call *call, unsigned int seed)
{
	const char *problem = has_output(call) ? check_blocks(call, seed, true) : NULL;
	char guard[GUARD];

	if (!problem && !call->in_place)
		problem = check_blocks(call, seed, false);
	CUDA(cudaMemcpy(guard, guard_of(call), GUARD, cudaMemcpyDeviceToHost));
	for (size_t i = 0; !problem && i < GUARD; i++)
		if (guard[i] != POISON)
			problem = "bytes after the output were written";
	return problem;
}
