// SPDX-License-Identifier: MIT
#include "daemon/loop.h"

#include <time.h>
#include <unistd.h>

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int loop_init(struct loop *loop)
{
	*loop = (struct loop){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	return loop->epoll < 0 ? -errno : 0;
}

static int control(struct loop *loop, int operation, struct watch *watch)
{
	struct epoll_event event = { .events = watch->events, .data.ptr = watch };

	return epoll_ctl(loop->epoll, operation, watch->fd, &event) ? -errno : 0;
}

int loop_add(struct loop *loop, struct watch *watch)
{
	return control(loop, EPOLL_CTL_ADD, watch);
}

int loop_change(struct loop *loop, struct watch *watch, uint32_t events)
{
	if (watch->events == events)
		return 0;
	watch->events = events;
	return control(loop, EPOLL_CTL_MOD, watch);
}

int loop_release(struct loop *loop, struct watch *watch)
{
	int fd = watch->fd;

	control(loop, EPOLL_CTL_DEL, watch);
	watch->fd = -1;
	for (int i = 0; i < loop->batch_length; i++)
		if (loop->batch[i].data.ptr == watch)
			loop->batch[i].data.ptr = NULL;
	return fd;
}

void loop_close(struct loop *loop, struct watch *watch)
{
	int error = errno; /* callers clean up with this before they report */

	if (watch->fd >= 0)
		close(loop_release(loop, watch));
	errno = error;
}

static void collect(struct loop *loop)
{
	if (loop->collect)
		loop->collect(loop->collect_owner);
}

int loop_run(struct loop *loop)
{
	while (!loop->done) {
		bool busy = loop->settle && loop->settle(loop->settle_owner);

		loop->batch_length = epoll_wait(loop->epoll, loop->batch, LOOP_BATCH,
						busy || loop->done ? 0 : -1);
		if (loop->batch_length < 0 && errno != EINTR)
			return -errno;
		collect(loop);
		for (int i = 0; i < loop->batch_length; i++) {
			struct watch *watch = loop->batch[i].data.ptr;

			if (watch)
				watch->ready(watch, loop->batch[i].events);
		}
		collect(loop);
	}
	return 0;
}
