// SPDX-License-Identifier: MIT
/* The shim reads a recording once in a process, and ends that to refuse it. So it is included. */
#include "selftests/fuzz/recording.h"

#include <sanitizer/lsan_interface.h>
#include <setjmp.h>

#include "cli/cli.h"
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

/* Without a @file, the overrides. A refusal leaves its line behind. */
static bool read_or_refuse(FILE *file)
{
	__lsan_disable();
	if (setjmp(refused)) {
		__lsan_enable();
		return false;
	}
	if (file)
		read_recording(file);
	else
		read_overrides();
	__lsan_enable();
	return true;
}

static void free_answers(struct answer **list, size_t length)
{
	for (struct answer *answer; (answer = *list); free(answer)) {
		MUST(answer->kind < EMU_OP_KINDS && answer->size && 2 * answer->size < length);
		*list = answer->next;
	}
}

bool read_overrides_text(const char *text)
{
	char *variables[] = { format_text(ENV_OVERRIDES "=%s", text), NULL }, **before = environ;
	bool accepted;

	/* setenv() would keep every value for ever. */
	environ = variables;
	accepted = read_or_refuse(NULL);
	environ = before;
	free(*variables);
	free_answers(&overrides, strlen(text));
	return accepted;
}

bool read_recording_text(char *text, size_t length)
{
	FILE *file = fmemopen(text, length, "r");
	bool accepted = file && read_or_refuse(file);

	free_answers(&replayed, length);
	if (file)
		fclose(file);
	return accepted;
}
