// SPDX-License-Identifier: MIT
#include "cli/trace/proc.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

FILE *proc_open(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

int64_t proc_status(pid_t pid, const char *field)
{
	FILE *status = proc_open(pid, "status");
	int64_t value = -1;
	char line[256];

	if (!status)
		return -1;
	while (value < 0 && fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			value = strtoll(line + strlen(field), NULL, 10);
	fclose(status);
	return value;
}

char **proc_words(pid_t pid, const char *name)
{
	FILE *file = proc_open(pid, name);
	char **words = must(calloc(1, sizeof(*words))), *word = NULL;
	size_t count = 0, room = 0;

	while (file && getdelim(&word, &room, '\0', file) > 0) {
		words = must(reallocarray(words, count + 2, sizeof(*words)));
		words[count++] = must(strdup(word));
		words[count] = NULL;
	}
	free(word);
	if (file)
		fclose(file);
	return words;
}

void proc_words_free(char **words)
{
	for (char **word = words; *word; word++)
		free(*word);
	free(words);
}
