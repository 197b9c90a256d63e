// SPDX-License-Identifier: MIT
#include "selftests/rig/rig.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

#define CLOCK_OFFSET_NS (987654321 * NS_PER_S)

struct settings settings;

static __attribute__((format(printf, 1, 0))) void say(const char *format, va_list arguments)
{
	char line[512];

	vsnprintf(line, sizeof(line), format, arguments);
	fprintf(stderr, "rig: %s\n", line);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	_exit(EX_SOFTWARE);
}

void trace(const char *format, ...)
{
	va_list arguments;

	if (!settings.trace)
		return;
	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void *zalloc(size_t size)
{
	void *memory = calloc(1, MAX(size, 1));

	if (!memory)
		die("the host is out of memory");
	return memory;
}

void *map_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	void *image;

	if (fd < 0 || fstat(fd, &file))
		die("%s: %m", path);
	image = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (image == MAP_FAILED)
		die("%s: %m", path);
	close(fd);
	*size = file.st_size;
	return image;
}

int64_t gpu_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec + CLOCK_OFFSET_NS;
}

static uint64_t setting(const char *name, uint64_t fallback)
{
	static const char *const units[] = { "", "KiB", "MiB", "GiB" };
	const char *text = getenv(name);
	uint64_t value;
	char *unit;

	if (!text || !*text)
		return fallback;
	value = strtoull(text, &unit, 10);
	for (size_t i = 0; unit != text && i < ARRAY_SIZE(units); i++)
		if (!strcmp(unit, units[i]))
			return value << 10 * i;
	die("%s=%s: expected a whole number, alone or with KiB, MiB or GiB", name, text);
}

static __attribute__((constructor(101))) void read_settings(void)
{
	settings.memory = setting("RIG_MEMORY", 80ULL << 30);
	settings.vmm = setting("RIG_VMM", 1);
	settings.hollow = setting("RIG_HOLLOW", 0);
	settings.crowded = setting("RIG_CROWDED", 0);
	settings.trace = setting("RIG_TRACE", 0);
}
