// SPDX-License-Identifier: MIT
/*
 * Latency for the real cluster, on kernels with or without netem.
 *
 *	delay_line NANOSECONDS OUTPUT INPUT...
 *
 * Frames read from the INPUT descriptors are written to OUTPUT that much later. At the end of
 * standard input it prints how late it wrote them, which is part of the reference's error.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000
/* An offloaded packet of 64 KiB, with room for its headers. */
#define FRAME_MAX (65536 + 256)

struct frame {
	STAILQ_ENTRY(frame) link;
	int64_t due_ns;
	size_t length;
	char bytes[];
};

struct line {
	/* All frames wait equally long, so the first in is the first due. */
	STAILQ_HEAD(, frame) frames;
	int64_t delay_ns;
	int output;
	int64_t delivered;
	int64_t late_ns;
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int64_t parse_number(const char *text)
{
	char *end;
	int64_t value = strtoll(text, &end, 10);

	if (end == text || *end || value < 0)
		errx(2, "\"%s\" is not a number", text);
	return value;
}

static void take_frame(struct line *line, int input)
{
	static char buffer[FRAME_MAX];
	int64_t arrival_ns = now_ns();
	ssize_t length = read(input, buffer, sizeof(buffer));
	struct frame *frame;

	if (length < 0)
		err(1, "read");
	frame = malloc(sizeof(*frame) + length);
	if (!frame)
		err(1, "malloc");
	frame->due_ns = arrival_ns + line->delay_ns;
	frame->length = length;
	memcpy(frame->bytes, buffer, length);
	STAILQ_INSERT_TAIL(&line->frames, frame, link);
}

/* Returns the time until the next frame is due, or -1 if none is left. */
static int64_t deliver_due_frames(struct line *line)
{
	struct frame *frame;

	while ((frame = STAILQ_FIRST(&line->frames))) {
		int64_t late_ns = now_ns() - frame->due_ns;

		if (late_ns < 0)
			return -late_ns;
		if (write(line->output, frame->bytes, frame->length) < 0)
			err(1, "write");
		line->delivered++;
		line->late_ns += late_ns;
		STAILQ_REMOVE_HEAD(&line->frames, link);
		free(frame);
	}
	return -1;
}

/* fds[0] is standard input, and the others are the inputs. */
static void run(struct line *line, struct pollfd *fds, int count)
{
	while (!fds[0].revents) {
		int64_t wait_ns = deliver_due_frames(line);
		struct timespec wait = { wait_ns / NS_PER_S, wait_ns % NS_PER_S };

		if (ppoll(fds, count, wait_ns < 0 ? NULL : &wait, NULL) < 0)
			err(1, "ppoll");
		for (int i = 1; i < count; i++)
			if (fds[i].revents)
				take_frame(line, fds[i].fd);
	}
}

static void discard_frames(struct line *line)
{
	struct frame *frame, *next;

	for (frame = STAILQ_FIRST(&line->frames); frame; frame = next) {
		next = STAILQ_NEXT(frame, link);
		free(frame);
	}
}

/* A cable does not wait for a core. Only root may ask; the lateness shows what others get. */
static void ask_for_prompt_wakeups(void)
{
	struct sched_param lowest = { .sched_priority = 1 };

	prctl(PR_SET_TIMERSLACK, 1);
	if (sched_setscheduler(0, SCHED_FIFO, &lowest) && errno != EPERM)
		err(1, "sched_setscheduler");
}

int main(int argc, char **argv)
{
	struct line line = { .frames = STAILQ_HEAD_INITIALIZER(line.frames) };
	int count = argc - 2;
	struct pollfd *fds;

	if (argc < 4)
		errx(2, "usage: delay_line NANOSECONDS OUTPUT INPUT...");
	line.delay_ns = parse_number(argv[1]);
	line.output = parse_number(argv[2]);
	fds = calloc(count, sizeof(*fds));
	if (!fds)
		err(1, "calloc");
	for (int i = 0; i < count; i++) {
		fds[i].fd = i ? parse_number(argv[2 + i]) : STDIN_FILENO;
		fds[i].events = POLLIN;
	}

	ask_for_prompt_wakeups();
	run(&line, fds, count);
	printf("{\"frames\": %jd, \"late_ns\": %jd}\n", (intmax_t)line.delivered,
	       (intmax_t)line.late_ns);
	discard_frames(&line);
	free(fds);
	return 0;
}
