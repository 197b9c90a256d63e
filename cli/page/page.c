// SPDX-License-Identifier: MIT
#include "cli/page/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/report/tree.h"

/* Bytes, so that no command or note can make a page too large to open. */
#define MAX_TEXT 2000
#define MAX_CONFIG_LINES 500

void page_begin(FILE *out, const char *kind, const char *name)
{
	fprintf(out,
		PAGE_START TRAINEMU_VERSION
		", report format %d\">\n"
		"<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=Content-Security-Policy "
		"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n%s</style>\n",
		REPORT_FORMAT, page_style);
	page_put(out, "title", "%s%strainemu %s", name ?: "", name ? ": " : "", kind);
	page_put(out, "header", "trainemu %s%s%s", kind, name ? ": " : "", name ?: "");
}

void page_end(FILE *out)
{
	fputs("</html>\n", out);
}

void page_put(FILE *out, const char *tag, const char *format, ...)
{
	char text[MAX_TEXT];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(out, "<%s>", tag);
	put_text(out, length < 0 ? "" : text, FOR_HTML);
	fprintf(out, "%s</%.*s>\n", length >= MAX_TEXT ? " ..." : "", (int)strcspn(tag, " "), tag);
}

void page_fact(void *out, const char *label, const char *text)
{
	page_put(out, "dt", "%s", label);
	page_put(out, "dd", "%s", text);
}

void page_key(FILE *out, const char *class, const char *meaning)
{
	char *tag = format_text("span class=\"key %s\"", class);

	page_put(out, tag, "%s", meaning);
	free(tag);
}

void page_begin_table(FILE *out, const char *const *headings)
{
	fputs("<div class=wide><table>\n<tr>", out);
	for (; *headings; headings++)
		if (**headings)
			page_put(out, "th", "%s", *headings);
}

void page_end_table(FILE *out)
{
	fputs("</table></div>\n", out);
}

/* Returns how many lines that took. */
static int write_section(FILE *out, const char *section, struct json_object *keys)
{
	int lines = 1;

	page_put(out, "span", "[%.*s]", MAX_NAME, section);
	if (!json_object_is_type(keys, json_type_object))
		return lines;
	json_object_object_foreach(keys, key, value) {
		if (value && lines++ < MAX_CONFIG_LINES)
			page_put(out, "span", "%.*s = %.*s", MAX_NAME, key, MAX_NAME,
				 text_in(keys, key));
	}
	return lines;
}

void page_configuration(FILE *out, struct json_object *config)
{
	int lines = 0;

	if (!json_object_is_type(config, json_type_object))
		return;
	fputs("<details><summary>Configuration</summary>\n<pre>", out);
	json_object_object_foreach(config, section, keys) {
		if (lines < MAX_CONFIG_LINES)
			lines += write_section(out, section, keys);
	}
	fprintf(out, "%s</pre></details>\n", lines < MAX_CONFIG_LINES ? "" : "...");
}
