// SPDX-License-Identifier: MIT
/*
 * Given a raw file, iniparser keeps no line numbers, merges duplicates silently, takes quadratic
 * time, and misreads comments that end in a backslash or follow a header. So it gets the settings
 * in small batches, free of comments and each under its line number, and its word on values and
 * quotes is final. Nothing that it would refuse reaches it, which keeps its process-wide error
 * callback out of play.
 */
#include "libemu/ini.h"

#include <iniparser/iniparser.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libemu/text.h"

#define BATCH_LINES 64
#define VALUE_MAX 900 /* iniparser's lines end at 1022 bytes */

struct batch {
	struct emu_ini_line lines[BATCH_LINES];
	size_t count;
};

static void scan_header(char *text, struct emu_ini_line *line)
{
	char *close = strchr(text, ']');

	if (!close)
		line->fault = "the section's name lacks its closing ]";
	else if (close[1])
		line->fault = "only a comment may follow a section's name";
	if (close)
		*close = '\0';
	line->section = emu_text_trim(text + 1);
}

/* Releases of iniparser differ on escapes and on stray quotes. */
static const char *value_fault(const char *value)
{
	size_t length = strlen(value);
	const char *quote = strpbrk(value, "\"'");

	if (length > VALUE_MAX)
		return "the value is too long";
	if (strchr(value, '\\'))
		return "a backslash neither escapes nor continues a line here; remove it";
	if (quote && (quote != value || strpbrk(quote + 1, "\"'") != value + length - 1 ||
		      value[length - 1] != *quote))
		return "quotes must enclose the whole value, and no comment";
	return NULL;
}

bool emu_ini_can_hold(const char *value)
{
	size_t length = strlen(value);

	for (size_t i = 0; i < length; i++)
		if ((unsigned char)value[i] < ' ' || strchr(";#\"'\\", value[i]))
			return false;
	return length && length <= VALUE_MAX && *value != ' ' && value[length - 1] != ' ';
}

static void scan_setting(char *text, struct emu_ini_line *line)
{
	/* Python's configparser has taught many to write a colon. */
	char *separator = strpbrk(text, "=:"), *value;

	if (!separator || separator == text) {
		line->fault = "expected KEY = VALUE or [SECTION]";
		return;
	}
	*separator = '\0';
	value = emu_text_trim(separator + 1);
	line->fault = value_fault(value);
	if (line->fault)
		return;
	line->key = emu_text_trim(text);
	line->value = value;
}

/* Returns false at the end of the text. */
static bool fill_batch(struct batch *batch, char **cursor, unsigned int *number)
{
	char *text;

	batch->count = 0;
	while (batch->count < BATCH_LINES && (text = emu_text_line(cursor))) {
		struct emu_ini_line *line = &batch->lines[batch->count];

		*line = (struct emu_ini_line){ .number = ++*number };
		text[strcspn(text, ";#")] = '\0';
		text = emu_text_trim(text);
		if (!*text)
			continue;
		if (*text == '[')
			scan_header(text, line);
		else
			scan_setting(text, line);
		batch->count++;
	}
	return batch->count;
}

/* iniparser 4.1 loads by path only. NULL, with errno, on failure. */
static dictionary *load_batch(const struct batch *batch)
{
	int fd = memfd_create("ini", MFD_CLOEXEC);
	dictionary *values = NULL;
	char path[32];
	bool written;

	if (fd < 0)
		return NULL;
	written = dprintf(fd, "[line]\n") > 0;
	for (size_t i = 0; i < batch->count && written; i++) {
		const struct emu_ini_line *line = &batch->lines[i];

		if (line->key)
			written = dprintf(fd, "%u = %s\n", line->number, line->value) > 0;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (written)
		values = iniparser_load(path);
	close(fd);
	return values;
}

static bool visit_batch(const struct batch *batch, const dictionary *values, emu_ini_visitor *visit,
			void *context)
{
	for (size_t i = 0; i < batch->count; i++) {
		struct emu_ini_line line = batch->lines[i];
		char entry[32];

		snprintf(entry, sizeof(entry), "line:%u", line.number);
		if (line.key)
			line.value = iniparser_getstring(values, entry, "");
		if (!visit(&line, context))
			return false;
	}
	return true;
}

int emu_ini_walk(const char *path, emu_ini_visitor *visit, void *context, char why[EMU_WHY_MAX])
{
	char *text = emu_text_read(path, why), *cursor = text;
	unsigned int number = 0;
	struct batch batch;
	bool more = true;
	int err = 0;

	if (!text)
		return -1;
	while (more && fill_batch(&batch, &cursor, &number)) {
		dictionary *values = load_batch(&batch);

		if (!values) {
			err = emu_refuse(why,
					 "cannot pass it to iniparser through /proc/self/fd: %m");
			break;
		}
		more = visit_batch(&batch, values, visit, context);
		iniparser_freedict(values);
	}
	free(text);
	return err;
}
