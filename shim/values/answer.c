// SPDX-License-Identifier: MIT
#include "shim/values/answer.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/memory.h"

/* Noise does as well for an activation, and fits any size of batch. */
#define MAX_FLOATING_RECEIVE 64
#define MAX_RECORDED_BYTES ((size_t)64 << 20)

_Atomic enum invention last_invented[EMU_OP_KINDS];

static const char *const kinds[EMU_OP_KINDS] = EMU_OP_NAMES;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct answer *overrides, *replayed;
static char replayed_path[PATH_MAX];

static int digit_of(char c)
{
	return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* NULL unless @name is an operation's, and @hex is bytes. */
static struct answer *parse(const char *name, const char *hex, enum invention invention)
{
	size_t size = hex ? strlen(hex) / 2 : 0;
	enum emu_op_kind kind = 0;
	struct answer *answer;

	while (kind < EMU_OP_KINDS && strcmp(name, kinds[kind]) != 0)
		kind++;
	if (kind == EMU_OP_KINDS || !size || size > MAX_ANSWER_BYTES ||
	    strspn(hex, "0123456789abcdef") != 2 * size || hex[2 * size])
		return NULL;
	answer = scratch_alloc(sizeof(*answer) + size);
	*answer = (struct answer){ .kind = kind, .invention = invention, .size = size };
	for (size_t i = 0; i < size; i++)
		answer->data[i] = (char)(16 * digit_of(hex[2 * i]) + digit_of(hex[2 * i + 1]));
	return answer;
}

static void read_overrides(void)
{
	char *words = strdup(getenv(ENV_OVERRIDES) ?: ""), *rest = words, *word;

	while ((word = strsep(&rest, " ")) && *word) {
		const char *name = strsep(&word, ":"), *bytes = strsep(&word, ":"),
			   *nth = strsep(&word, ":");
		struct answer *answer = parse(name, word, INVENTED_OVERRIDDEN);

		if (!answer)
			refuse(ENV_OVERRIDES " has been changed; give trainemu --override instead");
		answer->op_bytes = strtoull(bytes, NULL, 10);
		answer->nth = strtoull(nth, NULL, 10);
		answer->next = overrides;
		overrides = answer;
	}
	free(words);
}

static unsigned int stand_in(void)
{
	char *list = getenv(ENV_STAND_INS) ?: "";
	unsigned int rank = 0;

	for (unsigned int i = cluster.first_real; i <= cluster.rank; i++)
		rank = strtoul(list + (*list == ','), &list, 10);
	return rank;
}

/* A last line without its end was cut off when the recorded job was ended. */
static void read_recording(FILE *file)
{
	struct answer **end = &replayed;
	char *line = NULL;
	size_t room = 0;

	for (unsigned int number = 1; getline(&line, &room, file) > 0 && strchr(line, '\n');
	     number++) {
		char *hex = line;

		line[strcspn(line, "\r\n")] = '\0';
		if (number == 1 && (strlen(line) + 1 != strlen(RECORDING_HEAD) ||
				    strncmp(line, RECORDING_HEAD, strlen(line)) != 0))
			refuse("%.250s is not a recording that this trainemu can read",
			       replayed_path);
		if (number == 1 || !*line)
			continue;
		strsep(&hex, " ");
		*end = parse(line, hex, INVENTED_REPLAYED);
		if (!*end)
			refuse("line %u of %.250s is damaged; record the job again", number,
			       replayed_path);
		end = &(*end)->next;
	}
	free(line);
}

static void load(void)
{
	const char *folder = getenv(ENV_REPLAY);
	FILE *file;

	read_overrides();
	if (!folder)
		return;
	snprintf(replayed_path, sizeof(replayed_path), RECORDING_FILE, folder, stand_in());
	file = fopen(replayed_path, "re");
	if (!file)
		refuse("cannot read %.250s: %m", replayed_path);
	read_recording(file);
	fclose(file);
}

struct answer *answer_overridden(enum emu_op_kind kind, uint64_t op_bytes)
{
	struct answer *found = NULL;

	pthread_once(&once, load);
	if (!overrides)
		return NULL;
	pthread_mutex_lock(&lock);
	for (struct answer *answer = overrides; answer; answer = answer->next)
		if (answer->kind == kind && answer->op_bytes == op_bytes &&
		    (++answer->seen == answer->nth || !answer->nth))
			found = found ?: answer;
	pthread_mutex_unlock(&lock);
	return found;
}

static bool is_small(enum emu_op_kind kind, size_t size, bool floating)
{
	return size &&
	       size <= (kind == EMU_OP_RECV && floating ? MAX_FLOATING_RECEIVE : MAX_ANSWER_BYTES);
}

/*
 * Those of one kind and size come in their order, and the last again for a job that runs longer.
 * *@other is the next of another size.
 */
static struct answer *take(enum emu_op_kind kind, size_t size, bool floating, struct answer **other)
{
	struct answer *found = NULL;

	*other = NULL;
	pthread_once(&once, load);
	if (!replayed || !is_small(kind, size, floating))
		return NULL;
	pthread_mutex_lock(&lock);
	for (struct answer *answer = replayed; answer && (!found || found->seen);
	     answer = answer->next) {
		if (answer->kind == kind && answer->size == size)
			found = answer;
		else if (answer->kind == kind && !answer->seen)
			*other = *other ?: answer;
	}
	if (found)
		found->seen++;
	pthread_mutex_unlock(&lock);
	return found;
}

struct answer *answer_replayed(enum emu_op_kind kind, size_t size, bool floating)
{
	struct answer *other, *found = take(kind, size, floating, &other);

	if (!found && other && kind == EMU_OP_RECV && !floating)
		refuse("the job's recv of %zu bytes does not fit %.200s, whose next has %zu. Give --replay a "
		       "recording of this job, with the same [parallel]",
		       size, replayed_path, other->size);
	return found;
}

void answer_came(enum emu_op_kind kind, size_t size, bool floating)
{
	last_invented[kind] = INVENTED_NOTHING;
	take(kind, size, floating, &(struct answer *){ NULL });
}

bool answer_is_recorded(enum emu_op_kind kind, size_t size, bool floating)
{
	return is_small(kind, size, floating) && getenv(ENV_RECORD);
}

void answer_record(enum emu_op_kind kind, const void *data, size_t size)
{
	static size_t recorded;
	static FILE *file;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), RECORDING_FILE, getenv(ENV_RECORD), cluster.rank);
	pthread_mutex_lock(&lock);
	file = file ?: fopen(path, "ae");
	if (recorded <= MAX_RECORDED_BYTES && recorded + size > MAX_RECORDED_BYTES)
		dprintf(STDERR_FILENO, "trainemu: %s is full; later messages are left out\n", path);
	recorded += size;
	if (file && recorded <= MAX_RECORDED_BYTES) {
		fprintf(file, "%s ", kinds[kind]);
		for (size_t i = 0; i < size; i++)
			fprintf(file, "%02x", ((const unsigned char *)data)[i]);
		fputc('\n', file);
	}
	if (!file || fflush(file))
		unsupported("cannot write %.250s: %m", path);
	pthread_mutex_unlock(&lock);
}
