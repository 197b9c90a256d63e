// SPDX-License-Identifier: MIT
#include "shim/memory.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/client.h"

/* A job that is killed has no last word, so the figures are sent as it runs. */
#define REPORT_INTERVAL_NS 250000000

static _Atomic int64_t scratch, scratch_peak, next_report;

void scratch_count(size_t size)
{
	int64_t total = atomic_fetch_add(&scratch, size) + (int64_t)size, peak = scratch_peak;

	while (total > peak && !atomic_compare_exchange_weak(&scratch_peak, &peak, total))
		continue;
}

void *scratch_alloc(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		unsupported("the shim cannot allocate %zu bytes", size);
	scratch_count(size);
	return memory;
}

void scratch_free(void *memory, size_t size)
{
	scratch -= (int64_t)size;
	free(memory);
}

/* getrusage() would count the launcher that this process was forked from. */
static int64_t peak_resident_bytes(void)
{
	static const char field[] = "\nVmHWM:";
	int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[4096] = "";
	const char *line;

	if (fd < 0)
		return 0;
	line = read(fd, status, sizeof(status) - 1) > 0 ? strstr(status, field) : NULL;
	close(fd);
	return line ? strtoll(line + strlen(field), NULL, 10) * 1024 : 0;
}

__attribute__((destructor)) static void report(void)
{
	if (connected())
		announce(&(struct announcement){ .type = ANNOUNCE_USAGE,
						 .peak_bytes = peak_resident_bytes(),
						 .scratch_bytes = scratch_peak });
}

void memory_report(int64_t now)
{
	if (now < next_report)
		return;
	next_report = now + REPORT_INTERVAL_NS;
	report();
}
