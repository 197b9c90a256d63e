// SPDX-License-Identifier: MIT
#include "libemu/text.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT_MIB 16 /* a section for every rank of the largest world takes 4 */
#define LIMIT (LIMIT_MIB << 20)
#define USUAL 32768

/* Pages cost nothing until they are filled, but under ASan room for LIMIT takes milliseconds. */
static char *read_to_limit(FILE *file, size_t *size)
{
	char *bytes = malloc(USUAL), *larger;

	*size = bytes ? fread(bytes, 1, USUAL, file) : 0;
	if (*size < USUAL)
		return bytes;
	larger = realloc(bytes, LIMIT + 1);
	if (larger)
		*size += fread(larger + USUAL, 1, LIMIT + 1 - USUAL, file);
	else
		free(bytes);
	return larger;
}

/* Reads to the end instead of asking for the size, so that pipes work. */
static char *read_bytes(const char *path, size_t *size, char why[EMU_WHY_MAX])
{
	FILE *file = fopen(path, "re");
	char *bytes = file ? read_to_limit(file, size) : NULL;
	int err = 0;

	if (!bytes || ferror(file))
		err = emu_refuse(why, "cannot read it: %m");
	else if (*size > LIMIT)
		err = emu_refuse(why, "it is over %d MiB, too large for a file of settings",
				 LIMIT_MIB);
	else
		bytes[*size] = '\0';
	if (file)
		fclose(file);
	if (!err)
		return bytes;
	free(bytes);
	return NULL;
}

/* What PowerShell's > and Notepad's "Unicode" write. Frees @bytes. */
static char *from_utf16(char *bytes, size_t *size)
{
	size_t room = 2 * *size, left = *size;
	char *text = calloc(room + 1, 1), *in = bytes, *out = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (text && converter != (iconv_t)-1 &&
	    iconv(converter, &in, &left, &out, &room) != (size_t)-1) {
		*size = out - text;
	} else {
		free(text);
		text = NULL;
	}
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(bytes);
	return text;
}

static void blank_out(char *text, const char *character)
{
	size_t width = strlen(character);
	char *end = text + strlen(text);

	while ((text = memmem(text, end - text, character, width)))
		memset(text, ' ', width);
}

char *emu_text_read(const char *path, char why[EMU_WHY_MAX])
{
	size_t size;
	char *text = read_bytes(path, &size, why);

	if (!text)
		return NULL;
	if (!strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2))
		text = from_utf16(text, &size);
	if (!text || strlen(text) != size) {
		emu_refuse(why,
			   "it is binary, or in an encoding with NUL bytes; save it as UTF-8 text");
		free(text);
		return NULL;
	}
	blank_out(text, "\ufeff"); /* anywhere, since files get concatenated */
	blank_out(text, "\u00a0");
	return text;
}

char *emu_text_line(char **cursor)
{
	char *line = *cursor, *end = line + strcspn(line, "\r\n");

	if (!*line)
		return NULL;
	*cursor = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
	*end = '\0';
	return line;
}

char *emu_text_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

uint32_t emu_text_decode(const char *start, size_t *width)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *text = (const unsigned char *)start;
	size_t bytes = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & 0x7f >> bytes;

	*width = 1;
	if (*text < 0x80)
		return *text;
	if (*text < 0xc0 || *text > 0xf4)
		return EMU_TEXT_BROKEN;
	for (size_t i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return EMU_TEXT_BROKEN;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return EMU_TEXT_BROKEN;
	*width = bytes;
	return code;
}

void emu_text_print(FILE *out, const char *text)
{
	for (size_t width; *text; text += width) {
		uint32_t code = emu_text_decode(text, &width);

		if (code == EMU_TEXT_BROKEN || code < ' ' || code == 0x7f)
			fputc('?', out);
		else
			fwrite(text, 1, width, out);
	}
}
