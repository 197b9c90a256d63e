/* SPDX-License-Identifier: MIT */
/* What a fuzz target is to its two drivers, libfuzzer.c and replay_test.c. */
#ifndef SELFTESTS_FUZZ_FUZZ_H
#define SELFTESTS_FUZZ_FUZZ_H

#include <stdio.h>

#include "daemon/bytes.h"
#include "libemu/array.h"

struct fuzz_target {
	const char *name;
	/* Returns whether the product took all of @input without complaint, as it must a seed. */
	bool (*run)(struct bytes input);
	void (*sow)(void);	  /* calls fuzz_seed() */
	const char *const *words; /* for a dictionary, up to a NULL; may be NULL itself */
	size_t max_bytes;
	unsigned int mutants; /* that "make test" tries */
};

extern const struct fuzz_target fuzz_stepper, fuzz_store, fuzz_gloo, fuzz_nccl, fuzz_control,
	fuzz_config, fuzz_files, fuzz_record, fuzz_request, fuzz_command;

/* Up to a NULL. */
extern const struct fuzz_target *const fuzz_targets[];

/* The driver's. They free @seed. The second is for one that must be refused, and once was not. */
void fuzz_seed(struct buffer *seed);
void fuzz_bad_seed(struct buffer *seed);

#define MUST(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *what);

/* Takes the product's messages, and drops them unless FUZZ_VERBOSE is set. */
FILE *fuzz_errors(void);
/* In the current folder, which the driver has made for that. Returns @name. */
const char *fuzz_file(const char *name, struct bytes content);

/* Numbers, spelled so that a changed byte mostly gives a small one, and often an extreme one. */
int64_t take_number(struct reader *input);
void put_number(struct buffer *seed, int64_t number);
/* From 0 to @count - 1. */
uint64_t take_below(struct reader *input, uint64_t count);
/* A length, and that many bytes or all that are left. */
struct bytes take_bytes(struct reader *input);
void put_bytes(struct buffer *seed, const void *bytes, size_t length);

#define PUT_NUMBERS(seed, ...)                              \
	put_numbers(seed, (const int64_t[]){ __VA_ARGS__ }, \
		    sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))
void put_numbers(struct buffer *seed, const int64_t *numbers, size_t count);

/* Parsers of text share a target. An input's first byte picks one. */
struct parser {
	bool (*read)(char *text, size_t length); /* it is terminated, and may be changed */
	const char *seeds[6];
};

bool run_parser(const struct parser *parsers, size_t count, struct bytes input);
void sow_parsers(const struct parser *parsers, size_t count);

#endif
