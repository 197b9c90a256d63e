/* SPDX-License-Identifier: MIT */
/* The BPF program: its loading, its probes and what it has seen. */
#ifndef CLI_TRACE_PROBES_H
#define CLI_TRACE_PROBES_H

#include "cli/trace/library.h"

typedef void event_handler(const struct event *event);

/* Those in one process. Starts zeroed. */
struct attachments {
	struct attachment *list;
	size_t count;
};

/* Returns 0, or -1 after saying what is needed. */
int probes_load(size_t buffer_bytes, event_handler *handle);
/* Readable when the buffer is filling up. */
int probes_descriptor(void);

/* Only @pid meets them, and its events say @process. Returns 0 or a negative errno. */
int probes_attach(struct attachments *attachments, const struct library *library, const char *path,
		  pid_t pid, uint16_t process);
void probes_detach(struct attachments *attachments);

/* Both call the handler. The second does for the operations that have begun and not ended. */
void probes_drain(void);
void probes_drain_unfinished(void);

struct tally probes_tally(uint32_t process);

#endif
