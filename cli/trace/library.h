/* SPDX-License-Identifier: MIT */
/* Where the probes go in one of the job's libraries. */
#ifndef CLI_TRACE_LIBRARY_H
#define CLI_TRACE_LIBRARY_H

#include <sys/types.h>

#include "cli/trace/event.h"
#include "libemu/units.h"

enum library_kind {
	LIBRARY_TORCH,
	LIBRARY_CXX,
	LIBRARY_NCCL,
	LIBRARY_KINDS,
};

struct site {
	uint64_t offset; /* in the file */
	union cookie cookie;
	bool on_return; /* of the function that begins there */
};

struct library {
	struct site *sites;
	size_t nr_sites;
	char version[16];	 /* NCCL's */
	char fault[EMU_WHY_MAX]; /* why not all can be seen; or empty */
};

/* By its file's name; LIBRARY_KINDS for any other. */
enum library_kind library_kind_of(const char *path);

/* Each file is read once, and kept. @user is the job's. NULL with errno set on failure. */
const struct library *library_read(const char *path, enum library_kind kind, uid_t user);

#endif
