// SPDX-License-Identifier: MIT
/* The shim reads a recording once in a process, and ends that to refuse it. So it is included. */
#include "selftests/fuzz/recording.h"

#include <sanitizer/lsan_interface.h>
#include <setjmp.h>

#include "shim/values/answer.c" /* NOLINT(bugprone-suspicious-include) */

struct cluster cluster;
static jmp_buf refused;

void refuse(const char *format, ...)
{
	longjmp(refused, 1);
}

void unsupported(const char *format, ...)
{
	fuzz_fail(__FILE__, __LINE__, format);
}

void *scratch_alloc(size_t size)
{
	return malloc(size);
}

/* A refusal leaves its line behind. */
static bool read_or_refuse(FILE *file)
{
	__lsan_disable();
	if (setjmp(refused)) {
		__lsan_enable();
		return false;
	}
	read_recording(file);
	__lsan_enable();
	return true;
}

bool read_recording_text(char *text, size_t length)
{
	FILE *file = fmemopen(text, length, "r");
	bool accepted = file && read_or_refuse(file);

	for (struct answer *next; replayed; replayed = next) {
		MUST(replayed->kind < EMU_OP_KINDS && replayed->size &&
		     2 * replayed->size < length);
		next = replayed->next;
		free(replayed);
	}
	if (file)
		fclose(file);
	return accepted;
}
