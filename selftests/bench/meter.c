// SPDX-License-Identifier: MIT
#include "selftests/bench/meter.h"

#include <linux/net_tstamp.h>
#include <stdarg.h>

int64_t meter_instructions(void)
{
	FILE *timers = fopen("/proc/timer_list", "re");
	int64_t idle = -1;
	char line[256];

	MUST(timers);
	while (idle < 0 && fgets(line, sizeof(line), timers))
		if (strstr(line, ".idle_sleeptime"))
			idle = strtoll(strchr(line, ':') + 1, NULL, 10);
	fclose(timers);
	MUST(idle >= 0);
	return now_ns() - idle;
}

static int compare(const void *a, const void *b)
{
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

	return (x > y) - (x < y);
}

int64_t meter_median(int64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

void meter_stamp(int fd)
{
	const int flags = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;

	MUST(!setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &flags, sizeof(flags)));
	/* Stamping on receipt is switched on by a work item. */
	usleep(10000);
}

int64_t meter_receive(int fd, void *bytes, size_t length)
{
	union {
		char bytes[256];
		struct cmsghdr header;
	} control = {};
	struct iovec vector = { bytes, length };
	struct msghdr message = { .msg_iov = &vector,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct timespec stamp;

	MUST(recvmsg(fd, &message, 0) == (ssize_t)length);
	MUST(control.header.cmsg_type == SCM_TIMESTAMPING);
	memcpy(&stamp, CMSG_DATA(&control.header), sizeof(stamp));
	return stamp.tv_sec * NS_PER_S + stamp.tv_nsec;
}

void meter_report(double value, const char *name, ...)
{
	va_list args;

	va_start(args, name);
	vprintf(name, args);
	va_end(args);
	printf("=%.9g\n", value);
}
