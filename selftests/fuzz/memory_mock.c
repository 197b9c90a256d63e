// SPDX-License-Identifier: MIT
/* ASan maps each large block afresh, which for a few sparse tables took most of an input's time. */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LARGE (100 << 10)
#define SPARSE (1 << 20)
#define ROOM (8 << 20)
#define BLOCKS 2

static _Alignas(4096) char blocks[BLOCKS][ROOM];
static size_t used[BLOCKS];

void *mock_calloc(size_t count, size_t size)
{
	for (int i = 0; i < BLOCKS && count == 1 && size > LARGE && size < ROOM - LARGE; i++) {
		if (used[i])
			continue;
		used[i] = size;
		ASAN_POISON_MEMORY_REGION(blocks[i] + size, LARGE);
		ASAN_UNPOISON_MEMORY_REGION(blocks[i], size);
		if (size < SPARSE || madvise(blocks[i], size, MADV_DONTNEED))
			memset(blocks[i], 0, size);
		return blocks[i];
	}
	return calloc(count, size);
}

void mock_free(void *memory)
{
	for (int i = 0; i < BLOCKS; i++) {
		if (memory == blocks[i] && used[i]) {
			ASAN_POISON_MEMORY_REGION(blocks[i], used[i]);
			used[i] = 0;
			return;
		}
	}
	free(memory);
}
