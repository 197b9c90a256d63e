// SPDX-License-Identifier: MIT
#include "libemu/csv.h"

#include <stdlib.h>
#include <string.h>

#include "libemu/text.h"

int emu_csv_open(struct emu_csv *csv, const char *path, char why[EMU_WHY_MAX])
{
	char *first;

	*csv = (struct emu_csv){ .text = emu_text_read(path, why),
				 .separator = ',',
				 .next_line = 1 };
	if (!csv->text)
		return -1;
	csv->cursor = csv->text;
	first = csv->text + strspn(csv->text, " \r\n");
	/* Excel writes and obeys such a line. */
	if (!strncasecmp(first, "sep=", 4) && first[4]) {
		csv->separator = first[4];
		csv->cursor = first + 5;
		return 0;
	}
	first += strcspn(first, ",;\t\r\n");
	if (*first == ';' || *first == '\t')
		csv->separator = *first;
	return 0;
}

void emu_csv_close(struct emu_csv *csv)
{
	free(csv->text);
}

/* In place, with the cursor on the opening quote. Returns where the cell now ends, or NULL. */
static char *unquote(struct emu_csv *csv, char *cell)
{
	for (char *from = csv->cursor + 1; *from; *cell++ = *from++) {
		csv->next_line += *from == '\n';
		if (*from == '"' && *++from != '"') {
			csv->cursor = from;
			return cell;
		}
	}
	return NULL;
}

static bool is_closed(const char *quote)
{
	while ((quote = strchr(quote + 1, '"')) && quote[1] == '"')
		quote++;
	return quote;
}

/* Returns the character that ended it, or -1 for a quote that is never closed. */
static int cut_cell(struct emu_csv *csv, char **cell)
{
	const char ends[] = { (char)csv->separator, '\r', '\n', '\0' };
	char *end = *cell = csv->cursor += strspn(csv->cursor, " "), last;
	size_t rest;

	if (*end == '"' && (!csv->lenient || is_closed(end)) && !(end = unquote(csv, end)))
		return -1;
	rest = strcspn(csv->cursor, ends);
	memmove(end, csv->cursor, rest);
	csv->cursor += rest;
	last = *csv->cursor;
	csv->cursor += (last != '\0') + (last == '\r' && csv->cursor[1] == '\n');
	end[rest] = '\0';
	*cell = emu_text_trim(*cell);
	return (unsigned char)last;
}

int emu_csv_next(struct emu_csv *csv, char why[EMU_WHY_MAX])
{
	bool filled = false;

	while (!filled && *csv->cursor) {
		int last = csv->separator;

		csv->line = csv->next_line++;
		for (csv->count = 0; last == csv->separator; csv->count++) {
			if (csv->count == EMU_CSV_COLUMNS)
				return emu_refuse(why, "line %u has over %d columns", csv->line,
						  EMU_CSV_COLUMNS);
			last = cut_cell(csv, &csv->cells[csv->count]);
			if (last < 0)
				return emu_refuse(why, "a quote on line %u is never closed",
						  csv->line);
			filled |= *csv->cells[csv->count] != '\0';
		}
	}
	return filled;
}

int emu_csv_seek(struct emu_csv *csv, bool (*is_header)(const struct emu_csv *csv),
		 char why[EMU_WHY_MAX])
{
	const unsigned char separators[] = { csv->separator, ',', ';', '\t' };
	char *start = csv->cursor, *uncut = strdup(start);
	size_t length = strlen(start);
	int found = uncut ? 0 : emu_refuse(why, "out of memory");

	for (size_t i = 0; uncut && i < sizeof(separators) && found != 1; i++) {
		csv->cursor = memcpy(start, uncut, length + 1);
		csv->separator = separators[i];
		csv->next_line = 1;
		while ((found = emu_csv_next(csv, why)) == 1 && !is_header(csv))
			continue;
	}
	free(uncut);
	return found;
}

static bool is_negative_number(const char *text)
{
	return *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.,")];
}

/* A spreadsheet that splits at semicolons or tabs still keeps a quoted cell whole. */
void emu_csv_put(FILE *out, const char *text)
{
	bool quoted = strpbrk(text, ",;\t\"\r\n");

	fputs(quoted ? "\"" : "", out);
	fputs(*text && strchr("=+-@\t\r", *text) && !is_negative_number(text) ? "'" : "", out);
	for (; *text; text++)
		fprintf(out, "%s%c", *text == '"' ? "\"" : "", *text);
	fputs(quoted ? "\"" : "", out);
}

int emu_csv_find(const struct emu_csv *csv, const char *name)
{
	for (int column = 0; column < csv->count; column++)
		if (!strcasecmp(csv->cells[column], name))
			return column;
	return -1;
}
