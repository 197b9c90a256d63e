// SPDX-License-Identifier: MIT
/* Every setting's name, type, default and range, for files, flags and JSON alike. */
#include "libemu/config_private.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/array.h"
#include "libemu/parallel.h"
#include "libemu/spelling.h"

#define FIELD(name) offsetof(struct emu_config, name)
#define PEER_FIELD(name) offsetof(struct emu_peer_config, name)
#define WHOLE INT64_C(1000000000)
#define SECOND INT64_C(1000000000)
#define GBIT INT64_C(1000000000)
#define HINT_MAX 128

struct type {
	int (*parse)(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
	const char *(*format)(int64_t value, char text[EMU_UNIT_MAX]);
	bool may_be_auto;
	const char *const *words; /* instead of the functions: an enum's names */
};

struct option {
	const char *section, *key;
	size_t offset;
	const struct type *type;
	int64_t initial, min, max;
};

static const char *const sections[] = { "cluster", "link", "node", "parallel", "peer" };

static const char *const framing_words[] = {
	[EMU_FRAMING_ETHERNET] = "ethernet",
	[EMU_FRAMING_TC] = "tc",
	[EMU_FRAMING_NONE] = "none",
};

static const char *const thinning_words[] = {
	[EMU_THINNING_AUTO] = "auto",
	[EMU_THINNING_ON] = "on",
	[EMU_THINNING_OFF] = "off",
};

static const char *const window_words[] = {
	[EMU_WINDOW_TCP] = "tcp",
	[EMU_WINDOW_OPEN] = "open",
};

static const char *const mode_words[] = {
	[EMU_LINK_MODE_AUTO] = "auto",
	[EMU_LINK_MODE_PACKET] = "packet",
	[EMU_LINK_MODE_MESSAGE] = "message",
};

static const char *const schedule_words[] = {
	[EMU_PIPELINE_1F1B] = "1f1b",
	[EMU_PIPELINE_GPIPE] = "gpipe",
	[EMU_PIPELINE_INTERLEAVED] = "interleaved",
};

static const struct type counts = { .parse = emu_parse_count, .format = emu_format_count };
static const struct type rates = { .parse = emu_parse_rate, .format = emu_format_rate };
static const struct type sizes = { .parse = emu_parse_size, .format = emu_format_size };
static const struct type times = { .parse = emu_parse_time, .format = emu_format_time };
static const struct type shares = { .parse = emu_parse_share, .format = emu_format_share };
static const struct type auto_rates = { emu_parse_rate, emu_format_rate, .may_be_auto = true };
static const struct type auto_shares = { emu_parse_share, emu_format_share, .may_be_auto = true };
static const struct type auto_times = { emu_parse_time, emu_format_time, .may_be_auto = true };
static const struct type orders = { .parse = emu_parse_order, .format = emu_format_order };
static const struct type windows = { .words = window_words };
static const struct type thinnings = { .words = thinning_words };
static const struct type modes = { .words = mode_words };
static const struct type framings = { .words = framing_words };
static const struct type schedules = { .words = schedule_words };

/* clang-format off */
static const struct option options[EMU_NR_OPTIONS] = {
	[EMU_OPTION_WORLD] =
	{ "cluster", "world", FIELD(world), &counts, 0, 2, EMU_MAX_WORLD },
	[EMU_OPTION_RANKS_PER_NODE] =
	{ "cluster", "ranks_per_node", FIELD(ranks_per_node), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_HOST_DELAY] =
	{ "cluster", "host_delay", FIELD(host_delay_ns), &auto_times, EMU_AUTO, 0, 60 * SECOND },
	[EMU_OPTION_RATE] =
	{ "link", "rate", FIELD(rate_bits_per_s), &rates, 25 * GBIT, 1000, 100000 * GBIT },
	[EMU_OPTION_LATENCY] =
	{ "link", "latency", FIELD(latency_ns), &times, 12000, 0, 60 * SECOND },
	[EMU_OPTION_MTU] =
	{ "link", "mtu", FIELD(mtu), &counts, 1500, 576, 65535 },
	[EMU_OPTION_FRAMING] =
	{ "link", "framing", FIELD(framing), &framings, EMU_FRAMING_ETHERNET,
	  0, EMU_LENGTH(framing_words) - 1 },
	[EMU_OPTION_BURST] =
	{ "link", "burst", FIELD(burst_bytes), &sizes, 0, 0, 1 << 30 },
	[EMU_OPTION_WINDOW] =
	{ "link", "window", FIELD(window), &windows, EMU_WINDOW_TCP, 0, EMU_LENGTH(window_words) - 1 },
	[EMU_OPTION_QUEUE] =
	{ "link", "queue", FIELD(queue_bytes), &sizes, 32 << 20, 1 << 10, 1 << 28 },
	[EMU_OPTION_JITTER] =
	{ "link", "jitter", FIELD(jitter_ns), &times, 0, 0, SECOND },
	[EMU_OPTION_LOSS] =
	{ "link", "loss", FIELD(loss_ppb), &shares, 0, 0, WHOLE },
	[EMU_OPTION_SEED] =
	{ "link", "seed", FIELD(seed), &counts, 1, 0, UINT32_MAX },
	[EMU_OPTION_MODE] =
	{ "link", "mode", FIELD(mode), &modes, EMU_LINK_MODE_AUTO, 0, EMU_LENGTH(mode_words) - 1 },
	[EMU_OPTION_THINNING] =
	{ "link", "thinning", FIELD(thinning), &thinnings, EMU_THINNING_AUTO,
	  0, EMU_LENGTH(thinning_words) - 1 },
	[EMU_OPTION_NODE_RATE] =
	{ "node", "rate", FIELD(node_rate_bits_per_s), &rates, 3600 * GBIT, 1000, 100000 * GBIT },
	[EMU_OPTION_NODE_LATENCY] =
	{ "node", "latency", FIELD(node_latency_ns), &times, 1000, 0, 60 * SECOND },
	[EMU_OPTION_TP] =
	{ "parallel", "tp", FIELD(tp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_CP] =
	{ "parallel", "cp", FIELD(cp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_EP] =
	{ "parallel", "ep", FIELD(ep), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_PP] =
	{ "parallel", "pp", FIELD(pp), &counts, 1, 1, EMU_MAX_WORLD },
	[EMU_OPTION_ORDER] =
	{ "parallel", "order", FIELD(order), &orders, 0, 0, EMU_ORDERS - 1 },
	[EMU_OPTION_SCHEDULE] =
	{ "parallel", "schedule", FIELD(schedule), &schedules, EMU_PIPELINE_1F1B,
	  0, EMU_LENGTH(schedule_words) - 1 },
	[EMU_OPTION_MICRO_BATCHES] =
	{ "parallel", "micro_batches", FIELD(micro_batches), &counts, 1, 1, 1 << 20 },
	[EMU_OPTION_CHUNKS] =
	{ "parallel", "chunks", FIELD(chunks), &counts, 2, 2, 1024 },
	[EMU_OPTION_TENSORS] =
	{ "parallel", "tensors", FIELD(tensors), &counts, 1, 1, 1024 },
	[EMU_OPTION_FORWARD] =
	{ "parallel", "forward", FIELD(forward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_BACKWARD] =
	{ "parallel", "backward", FIELD(backward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_DELAY] =
	{ "peer", "delay", PEER_FIELD(delay_ns), &times, 0, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_RATE] =
	{ "peer", "rate", PEER_FIELD(rate_bits_per_s), &auto_rates, EMU_AUTO, 1000, 100000 * GBIT },
	[EMU_OPTION_PEER_LATENCY] =
	{ "peer", "latency", PEER_FIELD(latency_ns), &auto_times, EMU_AUTO, 0, 60 * SECOND },
	[EMU_OPTION_PEER_JITTER] =
	{ "peer", "jitter", PEER_FIELD(jitter_ns), &auto_times, EMU_AUTO, 0, SECOND },
	[EMU_OPTION_PEER_LOSS] =
	{ "peer", "loss", PEER_FIELD(loss_ppb), &auto_shares, EMU_AUTO, 0, WHOLE },
	[EMU_OPTION_PEER_FORWARD] =
	{ "peer", "forward", PEER_FIELD(forward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
	[EMU_OPTION_PEER_BACKWARD] =
	{ "peer", "backward", PEER_FIELD(backward_ns), &auto_times, EMU_AUTO, 0, 3600 * SECOND },
};
/* clang-format on */

const char *emu_option_key(int id)
{
	return options[id].key;
}

int64_t *emu_option_field(void *owner, int id)
{
	return (int64_t *)((char *)owner + options[id].offset);
}

void emu_peer_config_init(struct emu_peer_config *peer, int64_t first, int64_t last)
{
	*peer = (struct emu_peer_config){ .first = first, .last = last };
	for (int id = EMU_NR_GLOBAL_OPTIONS; id < EMU_NR_OPTIONS; id++)
		*emu_option_field(peer, id) = options[id].initial;
}

void emu_config_init(struct emu_config *config)
{
	*config = (struct emu_config){ 0 };
	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS; id++)
		*emu_option_field(config, id) = options[id].initial;
}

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

int emu_section_parse(const char *text, struct emu_section *section, char why[EMU_WHY_MAX])
{
	char word[EMU_SECTION_MAX], hint[HINT_MAX];

	snprintf(word, sizeof(word), "%s", text);
	word[strcspn(word, " \t.0123456789")] = '\0';
	*section = (struct emu_section){
		.name = emu_nearest(word, sections, EMU_LENGTH(sections)),
		.last = -1,
	};
	if (!strcasecmp(word, "peer"))
		return parse_ranks(text, section, why);
	if (section->name && !strcasecmp(text, section->name))
		return 0;
	return emu_refuse(why, "unknown section [%.40s]; %s", text,
			  emu_suggest(word, sections, EMU_LENGTH(sections), hint, sizeof(hint)));
}

/* In @section if it is there, or else in the first that has it. */
static int find_key(const char *section, const char *key)
{
	int elsewhere = -1;

	for (int id = EMU_NR_OPTIONS - 1; id >= 0; id--) {
		if (strcasecmp(options[id].key, key) != 0)
			continue;
		if (section && !strcmp(options[id].section, section))
			return id;
		elsewhere = id;
	}
	return elsewhere;
}

static const char *suggest_key(const char *section, const char *key, char hint[HINT_MAX])
{
	const char *keys[EMU_NR_OPTIONS];
	size_t n = 0;

	for (int id = 0; id < EMU_NR_OPTIONS; id++) {
		if (!strcmp(options[id].section, section))
			keys[n++] = options[id].key;
	}
	return emu_suggest(key, keys, n, hint, HINT_MAX);
}

int emu_option_find(const char *section, const char *key, char why[EMU_WHY_MAX])
{
	char home[HINT_MAX] = "", hint[HINT_MAX];
	int id = find_key(section, key);

	if (id >= 0 && section && !strcmp(options[id].section, section))
		return id;
	if (!strcasecmp(key, "dp"))
		return emu_refuse(
			why, "dp cannot be set; it is what tp, cp, ep and pp leave of the world");
	if (id >= 0)
		snprintf(home, sizeof(home), " (it belongs in [%s%s])", options[id].section,
			 id < EMU_NR_GLOBAL_OPTIONS ? "" : " N");
	if (!section)
		return emu_refuse(why, "key \"%.40s\" has no section%s", key, home);
	/* A hint even for another section's key: netem's users write delay for a link's latency. */
	return emu_refuse(why, "unknown key \"%.40s\" in [%s]%s; %s", key, section, home,
			  suggest_key(section, key, hint));
}

static int parse_word(const struct option *option, const char *text, int64_t *value,
		      char why[EMU_WHY_MAX])
{
	char hint[HINT_MAX];

	for (int64_t i = 0; i <= option->max; i++) {
		if (!strcasecmp(text, option->type->words[i])) {
			*value = i;
			return 0;
		}
	}
	return emu_refuse(
		why, "\"%.40s\" is unknown; %s", text,
		emu_suggest(text, option->type->words, option->max + 1, hint, sizeof(hint)));
}

static int parse_auto(const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	if (strcasecmp(text, "auto") != 0)
		return emu_refuse(why, "\"%.40s\" is neither \"auto\" nor a number with a unit",
				  text);
	*value = EMU_AUTO;
	return 0;
}

int emu_option_parse(int id, const char *text, int64_t *value, char why[EMU_WHY_MAX])
{
	const struct option *option = &options[id];
	const struct type *type = option->type;
	char min[EMU_UNIT_MAX], max[EMU_UNIT_MAX];

	if (!*text)
		return emu_refuse(why, "has no value");
	if (type->words)
		return parse_word(option, text, value, why);
	if (type->may_be_auto && isalpha((unsigned char)*text))
		return parse_auto(text, value, why);
	if (type->parse(text, value, why))
		return -1;
	if (*value < option->min || *value > option->max)
		return emu_refuse(why, "\"%.40s\" is out of range (%s to %s)", text,
				  type->format(option->min, min), type->format(option->max, max));
	return 0;
}

/* NULL if it was not given. */
static const char *spell(const struct option *option, const void *owner, char text[EMU_UNIT_MAX])
{
	int64_t value = *(const int64_t *)((const char *)owner + option->offset);

	if (value == EMU_AUTO && option < &options[EMU_NR_GLOBAL_OPTIONS])
		return "auto";
	if (value < option->min)
		return NULL;
	return option->type->words ? option->type->words[value] : option->type->format(value, text);
}

const char *emu_config_text(const struct emu_config *config, const char *section, const char *key,
			    char text[EMU_UNIT_MAX])
{
	char why[EMU_WHY_MAX];
	int id = emu_option_find(section, key, why);

	return id >= 0 && id < EMU_NR_GLOBAL_OPTIONS ? spell(&options[id], config, text) : NULL;
}

static int visit_option(const struct option *option, const char *section, const void *owner,
			emu_setting_visitor *visit, void *context)
{
	char text[EMU_UNIT_MAX];
	const char *value = spell(option, owner, text);

	return value ? visit(section, option->key, value, context) : 0;
}

int emu_config_visit(const struct emu_config *config, emu_setting_visitor *visit, void *context)
{
	int err = 0;

	for (int id = 0; id < EMU_NR_GLOBAL_OPTIONS && !err; id++)
		err = visit_option(&options[id], options[id].section, config, visit, context);
	for (size_t i = 0; i < config->nr_peers && !err; i++) {
		const struct emu_peer_config *peer = &config->peers[i];
		char name[EMU_SECTION_MAX];

		if (peer->first == peer->last)
			snprintf(name, sizeof(name), "peer %" PRId64, peer->first);
		else
			snprintf(name, sizeof(name), "peer %" PRId64 "-%" PRId64, peer->first,
				 peer->last);
		for (int id = EMU_NR_GLOBAL_OPTIONS; id < EMU_NR_OPTIONS && !err; id++)
			err = visit_option(&options[id], name, peer, visit, context);
	}
	return err;
}
