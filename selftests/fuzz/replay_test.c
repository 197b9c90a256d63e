// SPDX-License-Identifier: MIT
/*
 * Runs each target on its seeds, which it must accept, and on mutants of them that are the same
 * every time. The folder of one that fails is kept, with its input.
 */
#include "kselftest_harness.h"

#include <ftw.h>
#include <sanitizer/lsan_interface.h>

#include "libemu/random.h"
#include "selftests/fuzz/fuzz.h"

#define MAX_EDITS 3
#define MAX_PIECE 64
#define TIMEOUT_S 600

static struct buffer *seeds, *bad_seeds;
static size_t nr_seeds, nr_bad_seeds;

void fuzz_seed(struct buffer *seed)
{
	MUST(EMU_APPEND(seeds, nr_seeds, seed));
}

void fuzz_bad_seed(struct buffer *seed)
{
	MUST(EMU_APPEND(bad_seeds, nr_bad_seeds, seed));
}

static size_t draw(size_t count)
{
	static uint64_t drawn;

	return emu_scramble(drawn++) % count;
}

static struct bytes draw_piece(const struct fuzz_target *target)
{
	const struct buffer *seed = &seeds[draw(nr_seeds)];
	size_t at = draw(seed->length), words = 0;

	while (target->words && target->words[words])
		words++;
	if (words && draw(2))
		return bytes_of_text(target->words[draw(words)]);
	return (struct bytes){ seed->data + at, draw(emu_min(seed->length - at, MAX_PIECE)) };
}

/* Changes a byte, or puts a piece in the place of a few. */
static void edit(const struct fuzz_target *target, struct buffer *input)
{
	size_t at = draw(input->length), cut;
	struct buffer edited = {};
	struct bytes piece;

	if (draw(3)) {
		input->data[at] = (char)(draw(2) ? draw(256) : input->data[at] + draw(5) - 2);
		return;
	}
	cut = draw(emu_min(input->length - at, 8));
	piece = draw_piece(target);
	buffer_append(&edited, input->data, at);
	buffer_append(&edited, piece.data, piece.length);
	buffer_append(&edited, input->data + at + cut, input->length - at - cut);
	buffer_free(input);
	*input = edited;
}

/* Of the exact size, so that ASan sees a read past its end. */
static bool try(const struct fuzz_target *target, const struct buffer *input)
{
	char *copy = malloc(input->length);
	bool accepted;

	MUST(copy);
	memcpy(copy, input->data, input->length);
	fuzz_file("input", buffer_bytes(input));
	accepted = target->run((struct bytes){ copy, input->length });
	free(copy);
	return accepted;
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void replay(struct __test_metadata *_metadata, const struct fuzz_target *target)
{
	char folder[] = "/tmp/trainemu-fuzz.XXXXXX";
	unsigned int accepted = 0;

	ASSERT_TRUE(mkdtemp(folder) && !chdir(folder));
	TH_LOG("in %s", folder);
	target->sow();
	MUST(nr_seeds);
	for (size_t i = 0; i < nr_seeds; i++) {
		ASSERT_LE(seeds[i].length, target->max_bytes);
		ASSERT_TRUE(try(target, &seeds[i]))
		TH_LOG("seed %zu is refused; FUZZ_VERBOSE=1 may tell why", i);
	}
	for (size_t i = 0; i < nr_bad_seeds; i++) {
		ASSERT_FALSE(try(target, &bad_seeds[i]))
		TH_LOG("bad seed %zu is accepted", i);
	}
	for (unsigned int i = 0; i < target->mutants; i++) {
		const struct buffer *seed = &seeds[i % nr_seeds];
		struct buffer input = {};

		buffer_append(&input, seed->data, seed->length);
		for (size_t edits = 1 + draw(MAX_EDITS); edits; edits--)
			edit(target, &input);
		accepted += try(target, &input);
		buffer_free(&input);
	}
	/* Or else the mutants try only the first check, or none. */
	EXPECT_GT(accepted, 0);
	EXPECT_LT(accepted, target->mutants);
	/* The harness ends a test without the check at exit. */
	ASSERT_EQ(0, __lsan_do_recoverable_leak_check());
	EXPECT_EQ(0, nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS));
}

FIXTURE(target){};

FIXTURE_SETUP(target)
{
}

FIXTURE_TEARDOWN(target)
{
}

#define REPLAY(name)                             \
	TEST_F_TIMEOUT(target, name, TIMEOUT_S)  \
	{                                        \
		replay(_metadata, &fuzz_##name); \
	}

REPLAY(stepper)
REPLAY(store)
REPLAY(control)
REPLAY(gloo)
REPLAY(nccl)
REPLAY(config)
REPLAY(files)
REPLAY(record)
REPLAY(request)
REPLAY(command)

TEST_HARNESS_MAIN
