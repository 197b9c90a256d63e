/* SPDX-License-Identifier: MIT */
/*
 * The types of a binary, from its own DWARF. Each search reads one compilation unit, which @unit
 * names by the end of its source's path: "init.cc", "transport/net.cc". Link with -ldw.
 */
#ifndef DAEMON_NCCL_DWARF_H
#define DAEMON_NCCL_DWARF_H

#include <stdbool.h>
#include <stdint.h>

struct debuginfo;

struct debuginfo_type {
	uint64_t entry;
	/* In bytes; 0 for an array without a length. */
	uint64_t size;
};

struct debuginfo_member {
	struct debuginfo_type type;
	/* In bytes, from the start of the outermost record. */
	uint64_t offset;
	/* A bit-field has @bits, from bit @shift (0 to 7) of that byte up. Otherwise both are 0. */
	unsigned int shift, bits;
};

/* -ENOEXEC if @path is not a whole ELF file, -ENODATA if it has no DWARF, or open()'s error. */
int debuginfo_open(const char *path, struct debuginfo **opened);
void debuginfo_close(struct debuginfo *info);

/* A struct, class, union, enum or typedef at file scope. @name has no keyword. */
bool debuginfo_find_type(struct debuginfo *info, const char *unit, const char *name,
			 struct debuginfo_type *type);

/* What the first pointer variable called @name points to: the way to a function's own types. */
bool debuginfo_find_pointee(struct debuginfo *info, const char *unit, const char *name,
			    struct debuginfo_type *type);

/* @path is as in C: "stage.state", where anonymous structs and unions need no name. */
bool debuginfo_find_member(struct debuginfo *info, struct debuginfo_type record, const char *path,
			   struct debuginfo_member *member);

#endif
