/* SPDX-License-Identifier: MIT */
/* The functions in an x86-64 shared library's file. */
#ifndef CLI_TRACE_CODE_H
#define CLI_TRACE_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_LEAF (-1)

struct symbol {
	uint64_t address, size;
	uint64_t offset; /* in the file */
};

/* NULL if it is no such library. @fd must outlive it. */
struct code *code_open(int fd);
void code_close(struct code *code);

/* An exported function, in its default version. A * at the end of @name matches the rest. */
bool code_find(struct code *code, const char *name, struct symbol *symbol);

/*
 * Returns how many of its return instructions have been put in @offsets; 0 if they cannot be told,
 * and CODE_LEAF for a function that has no frame. Tail calls are not among them.
 */
int code_returns(struct code *code, const struct symbol *symbol, uint64_t *offsets, int room);

/* Copies the digits and dots that follow @words in the library's constants. */
bool code_number_after(struct code *code, const char *words, char *text, size_t size);

#endif
