// SPDX-License-Identifier: MIT
/* The names of sections, some of which hold ranks and times. */
#include "libemu/config_private.h"

#include <ctype.h>
#include <inttypes.h>

#include "libemu/array.h"
#include "libemu/core/platform.h"
#include "libemu/spelling.h"

static const char *const sections[] = { "cluster",    "link",	  "node",	"fabric",
					"wan",	      "parallel", "stragglers", "compression",
					"collective", "plugin",	  "peer",	"at" };

/* Returns what follows the rank and any blanks, or NULL. */
static const char *scan_rank(const char *text, int64_t *rank)
{
	char *end;

	text += strspn(text, " \t");
	if (!isdigit((unsigned char)*text))
		return NULL;
	*rank = strtoll(text, &end, 10);
	return end + strspn(end, " \t");
}

static int parse_ranks(const char *text, struct emu_section *section, char why[EMU_WHY_MAX])
{
	const char *rest = text + strlen("peer");
	int64_t first = 0, last;

	rest = scan_rank(rest + (*rest == '.'), &first);
	last = first;
	if (rest && *rest == '-')
		rest = scan_rank(rest + 1, &last);
	if (!rest || *rest)
		return emu_refuse(why,
				  "[%.40s] needs a rank or a range, as in [peer 17] or [peer 8-15]",
				  text);
	if (first >= EMU_MAX_WORLD || last >= EMU_MAX_WORLD)
		return emu_refuse(why, "[%.40s] is out of range; ranks go from 0 to %d", text,
				  EMU_MAX_WORLD - 1);
	if (first > last)
		return emu_refuse(
			why, "[%.40s] runs backwards; did you mean [peer %" PRId64 "-%" PRId64 "]?",
			text, last, first);
	section->first = first;
	section->last = last;
	return 0;
}

/* "at 10s" or "at.10s", and then perhaps "peer 8-15". */
static int parse_moment(const char *text, struct emu_section *section, char why[EMU_WHY_MAX])
{
	const char *peers = strcasestr(text, "peer"), *start = text + strlen("at");
	char time[EMU_SECTION_MAX], cause[EMU_WHY_MAX];
	size_t length;

	start += *start == '.';
	start += strspn(start, " \t");
	length = snprintf(time, sizeof(time), "%.*s",
			  (int)emu_min(peers ? peers - start : EMU_UNIT_MAX, EMU_UNIT_MAX), start);
	while (length && strchr(". \t", time[length - 1]))
		time[--length] = '\0';
	section->name = peers ? "peer" : "link";
	section->at_ns = 0;
	if (emu_parse_time(time, &section->at_ns, cause))
		return emu_refuse(why,
				  "[%.40s] needs a time, as in [at 10s] or [at 10s peer 3]: %s",
				  text, cause);
	if (section->at_ns > EMU_YEAR_NS)
		return emu_refuse(why, "[%.40s] is more than a year away", text);
	return peers ? parse_ranks(peers, section, why) : 0;
}

int emu_section_parse(const char *text, struct emu_section *section, char why[EMU_WHY_MAX])
{
	char word[EMU_SECTION_MAX], hint[EMU_WHY_MAX];

	snprintf(word, sizeof(word), "%s", text);
	word[strcspn(word, " \t.0123456789")] = '\0';
	*section = (struct emu_section){
		.name = emu_nearest(word, sections, EMU_LENGTH(sections)),
		.last = -1,
		.at_ns = EMU_AUTO,
	};
	if (!strcasecmp(word, "peer"))
		return parse_ranks(text, section, why);
	if (!strcasecmp(word, "at"))
		return parse_moment(text, section, why);
	if (section->name && !strcasecmp(text, section->name))
		return 0;
	if (section->name && !strcmp(section->name, "at"))
		section->name = NULL;
	return emu_refuse(why, "unknown section [%.40s]; %s", text,
			  emu_suggest(word, sections, EMU_LENGTH(sections), hint, sizeof(hint)));
}

const char *emu_section_spell(const struct emu_section *section, char text[EMU_SECTION_MAX])
{
	char time[EMU_UNIT_MAX];
	int length = 0;

	if (section->at_ns != EMU_AUTO)
		length = snprintf(text, EMU_SECTION_MAX, "at %s",
				  emu_format_time(section->at_ns, time));
	if (section->first <= section->last)
		length += snprintf(text + length, EMU_SECTION_MAX - length, "%speer %" PRId64,
				   length ? " " : "", section->first);
	if (section->first < section->last)
		snprintf(text + length, EMU_SECTION_MAX - length, "-%" PRId64, section->last);
	return text;
}
