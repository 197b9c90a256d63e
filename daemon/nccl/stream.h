/* SPDX-License-Identifier: MIT */
/* A socket of NCCL's that the daemon serves itself, and not the engine. */
#ifndef DAEMON_NCCL_STREAM_H
#define DAEMON_NCCL_STREAM_H

#include <netinet/in.h>

#include "daemon/bytes.h"
#include "daemon/loop.h"
#include "libemu/core/list.h"

/* Whoever connects begins with a magic number and one of these. */
enum stream_type {
	STREAM_BOOTSTRAP = 1,
	STREAM_DATA = 3,
};

#define GREETING_BYTES 12
#define FRAME_HEADER 4

struct communicator;

struct stream {
	struct watch watch;
	struct emu_list node; /* in its communicator */
	struct communicator *communicator;
	/* After each read and write; a listener's, with each new stream. It may close that. */
	void (*serve)(struct stream *stream);
	const char *awaits; /* for messages; NULL if that is nothing in particular */
	struct buffer in, out;
	size_t most;	 /* that is read into @in */
	int64_t skip;	 /* bytes to drop before any more are kept */
	bool ended;	 /* the other side has closed it */
	bool hangs_up;	 /* once @out is sent */
	uint32_t socket; /* the connection that it will be */
};

/* These end the job on failure, and return NULL. The first takes over @fd, or its errno. */
struct stream *stream_listen(struct communicator *communicator, int fd, struct sockaddr_in *address,
			     void (*accepted)(struct stream *listener));
/* NULL also if no one was there after all. */
struct stream *stream_accept(struct stream *listener, void (*serve)(struct stream *stream));
/* Connects to a bootstrap listener of the real rank's, whose address is in NCCL's form. */
struct stream *stream_dial(struct communicator *communicator, const void *address, uint64_t magic);

void stream_put_frame(struct stream *stream, const void *payload, size_t length);
/* To be called after appending to another stream than the one that is being served. */
void stream_flush(struct stream *stream);

void stream_close(struct stream *stream);
/* Likewise, but returns its descriptor open. */
int stream_release(struct stream *stream);

/* False, with the job ended, unless this is an address of the real rank's on the peers' interface.
 */
bool read_real_address(struct communicator *communicator, const void *bytes,
		       struct sockaddr_in *address);

/* Exhausts @reader if the frame has not come whole. */
struct bytes read_frame(struct reader *reader);

#endif
