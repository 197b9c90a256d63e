// SPDX-License-Identifier: MIT
/* Units, and the configuration as INI, as --set and as JSON. The files that it names stay shut. */
#include <json-c/json.h>

#include "libemu/config.h"
#include "libemu/fabric.h"
#include "libemu/parallel.h"
#include "selftests/fuzz/fuzz.h"

static bool read_units(char *text, size_t length)
{
	static const struct {
		int (*parse)(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
		const char *(*format)(int64_t value, char text[EMU_UNIT_MAX]);
	} units[] = {
		{ emu_parse_rate, emu_format_rate },   { emu_parse_time, emu_format_time },
		{ emu_parse_size, emu_format_size },   { emu_parse_count, emu_format_count },
		{ emu_parse_share, emu_format_share }, { emu_parse_factor, emu_format_factor },
		{ emu_parse_order, emu_format_order },
	};
	bool accepted = false;

	for (size_t i = 0; i < EMU_LENGTH(units); i++) {
		char why[EMU_WHY_MAX] = "", spelled[EMU_UNIT_MAX];
		int64_t value = -1, again;

		if (units[i].parse(text, &value, why)) {
			MUST(value == -1 && *why);
			continue;
		}
		MUST(value >= 0 && !units[i].parse(units[i].format(value, spelled), &again, why));
		MUST(again == value);
		accepted = true;
	}
	return accepted;
}

static char *print(const struct emu_config *config)
{
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);

	MUST(out);
	emu_config_print(config, out);
	MUST(!fclose(out));
	return text;
}

/* Frees @other. */
static void must_print_as(struct emu_config *other, const char *text)
{
	char *others = print(other);

	MUST(!strcmp(others, text));
	free(others);
	emu_config_free(other);
}

/* What has been accepted must read back unchanged, and give a link that an engine takes. */
static void check_accepted(struct emu_config *config)
{
	struct json_object *json = emu_config_to_json(config);
	struct emu_link_settings link = emu_fabric_live_link(config);
	char *text = print(config);
	struct emu_config other;

	emu_config_init(&other);
	MUST(!emu_config_read(&other, fuzz_file("printed.ini", bytes_of_text(text)), stderr));
	must_print_as(&other, text);
	emu_config_init(&other);
	MUST(!emu_config_from_json(&other, json, stderr));
	must_print_as(&other, text);
	MUST(!emu_config_copy(&other, config));
	must_print_as(&other, text);
	json_object_put(json);
	free(text);
	MUST(!emu_link_model_init(&(struct emu_link_model){}, &link));
	MUST(!emu_config_advance(config, EMU_YEAR_NS));
	for (size_t i = 0; i < config->nr_peers; i++) {
		MUST(config->peers[i].first <= config->peers[i].last);
		MUST(!i || config->peers[i - 1].last < config->peers[i].first);
	}
}

/* Frees @config. */
static bool finish(struct emu_config *config, int errors)
{
	errors += emu_config_check(config, fuzz_errors());
	if (!errors)
		check_accepted(config);
	emu_config_free(config);
	return !errors;
}

static bool read_ini(char *text, size_t length)
{
	const char *path = fuzz_file("cluster.ini", (struct bytes){ text, length });
	struct emu_config config;

	emu_config_init(&config);
	return finish(&config, emu_config_read(&config, path, fuzz_errors()));
}

/* A section, a key and a value on each line, with | between. */
static bool read_settings(char *text, size_t length)
{
	struct emu_config config;
	int errors = 0;

	emu_config_init(&config);
	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		const char *section = strsep(&line, "|"), *key = strsep(&line, "|");

		errors += emu_config_set(&config, section, key ?: "", line ?: "", "--set",
					 fuzz_errors());
	}
	return finish(&config, errors);
}

static bool read_json(char *text, size_t length)
{
	struct json_object *json = json_tokener_parse(text);
	struct emu_config config;
	int errors;

	emu_config_init(&config);
	errors = emu_config_from_json(&config, json, fuzz_errors());
	json_object_put(json);
	return finish(&config, errors);
}

static const struct parser parsers[] = {
	{ read_units, { "12.5Gbit", "1.5e3us", "64 KiB", "0.01%", "3:2", "tp-cp-ep-pp-dp" } },
	{ read_ini,
	  { "\xef\xbb\xbf[cluster]\r\nworld = 16 ; ranks\r\nranks_per_node: 4\n[link]\nrate = \"1gbit\"\n"
	    "latency=5us\nframing = tc\nburst = 64kb\n[parallel]\ntp = 2\npp = 2\nschedule = gpipe\n",
	    "[cluster]\nworld = 64\n[peer 8-15]\ndelay = 1ms\nrate = 1gbit\n[peer 9]\nslowdown = 2x\n"
	    "stalls = 1s\nstall_for = 2s\n[at 5s]\nrate = 1mbit\n[at 1s peer 3-9]\nlatency = 1ms\n",
	    "[cluster]\nworld = 8\n[fabric]\ntopology = leaf-spine\nleaf_ports = 4\n[wan]\nsites = 2\n"
	    "[compression]\nbits = 4\nlayers = a.csv\n[plugin]\npath = /b.so\nargument = 'c d'\n" } },
	{ read_settings,
	  { "cluster|world|8\nlink|rate|10gbit\npeer.2-5|dies|3s\npeer 3|loss|1%\nat 1s|jitter|1us\n",
	    "cluster|world|8\nplugin|path|a.so\nplugin|argument|x\nstragglers|scale|1ms\n" } },
	{ read_json,
	  { "{\"cluster\":{\"world\":\"8\"},\"link\":{\"mtu\":\"9000\"},\"peer 1-2\":{\"delay\":\"1ms\"},"
	    "\"at 2s\":{\"loss\":\"1%\"}}" } },
};

static bool run(struct bytes input)
{
	return run_parser(parsers, EMU_LENGTH(parsers), input);
}

/* And every key, as it is printed. */
static void sow(void)
{
	struct buffer seed = {};
	struct emu_config config;
	char *text;

	sow_parsers(parsers, EMU_LENGTH(parsers));
	emu_config_init(&config);
	config.world = 8;
	text = print(&config);
	buffer_printf(&seed, "\1%s", text);
	fuzz_seed(&seed);
	free(text);
}

static const char *const words[] = {
	"auto",	 "\xff\xfe",	"\xc2\xa0", "9223372036854775807",
	"1e-9",	 "131071",	"[peer ",   "[at ",
	"tibit", "mbps",	"\\",	    "null",
	"rdma",	 "interleaved", NULL,
};

const struct fuzz_target fuzz_config = { "config", run, sow, words, 2048, 3000 };
