// SPDX-License-Identifier: MIT
/* sweep.json, which keeps what a sweep does for a resumption or a merge. */
#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report/files.h"
#include "cli/report/tree.h"
#include "cli/out.h"
#include "cli/sweep/sweep.h"
#include "libemu/array.h"
#include "libemu/text.h"

#define PLAN_FORMAT 1

static struct json_object *describe_varied(const struct varied *varied)
{
	char *text = format_text("%s=", varied->key);
	struct json_object *json;

	for (size_t i = 0; i < varied->count; i++) {
		char *longer = format_text("%s%s%s", text, i ? "," : "", varied->values[i]);

		free(text);
		text = longer;
	}
	json = json_object_new_string(text);
	free(text);
	return json;
}

/* What the options come to, with what their files held. */
static struct json_object *describe_cluster(const struct sweep *sweep)
{
	struct emu_config config;
	struct json_object *json;

	free(cluster_errors(sweep->cluster, &config, false));
	json = must(emu_config_to_json(&config));
	emu_config_free(&config);
	return json;
}

static struct json_object *describe(const struct sweep *sweep)
{
	struct json_object *plan = must(json_object_new_object());
	struct json_object *varied = must(json_object_new_array()),
			   *command = must(json_object_new_array());

	for (size_t i = 0; i < sweep->nr_varied; i++)
		json_object_array_add(varied, describe_varied(&sweep->varied[i]));
	for (char **word = sweep->command; *word; word++)
		json_object_array_add(command, json_object_new_string(*word));
	json_object_object_add(plan, "format", json_object_new_int(PLAN_FORMAT));
	json_object_object_add(plan, "vary", varied);
	json_object_object_add(plan, "options", json_object_get(sweep->options));
	json_object_object_add(plan, "config", describe_cluster(sweep));
	json_object_object_add(plan, "command", command);
	json_object_object_add(plan, "repeats", json_object_new_int64(sweep->repeats));
	json_object_object_add(plan, "samples", json_object_new_int64(sweep->samples));
	json_object_object_add(plan, "weak", json_object_new_boolean(sweep->weak));
	return plan;
}

/* NULL after saying why. */
static struct json_object *load(const char *path)
{
	char why[EMU_WHY_MAX], *text = emu_text_read(path, why);
	struct json_object *plan = text ? json_tokener_parse(text) : NULL;
	bool usable = text && !is_too_new(plan, path, PLAN_FORMAT);

	if (!text)
		complain(path, why);
	free(text);
	if (usable && number_in(plan, "repeats") >= 1 && length_of(member_of(plan, "vary")))
		return plan;
	if (usable)
		complain(path, "it is not the plan of a sweep");
	json_object_put(plan);
	return NULL;
}

static void take_samples(struct sweep *sweep, struct json_object *plan)
{
	if (sweep->samples)
		return;
	sweep->samples = (int64_t)number_in(plan, "samples");
	sweep->weak = json_object_get_boolean(member_of(plan, "weak"));
}

/* Read back first, so that a later release's further settings make no difference. */
static int compare_clusters(const struct sweep *sweep, struct json_object *before,
			    struct json_object *now)
{
	struct emu_config config;
	struct json_object *was;
	bool same;

	emu_config_init(&config);
	emu_config_from_json(&config, json_object_object_get(before, "config"), stderr);
	was = emu_config_to_json(&config);
	same = json_object_equal(was, json_object_object_get(now, "config"));
	if (!same)
		say("--out: the sweep in \"%s\" began with other settings; has a file changed since? They are in its " PLAN_FILE,
		    sweep->folder);
	json_object_put(was);
	emu_config_free(&config);
	return same ? 0 : EXIT_USAGE;
}

/* More repeats only add runs, and samples only columns. */
static int compare(struct sweep *sweep, const char *path)
{
	static const char *const keys[] = { "vary", "options", "command" };
	struct json_object *before = load(path), *now = describe(sweep);
	int status = before ? 0 : EXIT_USAGE;

	for (size_t i = 0; i < EMU_LENGTH(keys) && !status; i++) {
		struct json_object *was = json_object_object_get(before, keys[i]);

		if (json_object_equal(was, json_object_object_get(now, keys[i])))
			continue;
		say("--out: \"%s\" has another sweep, with the %s %s; give the same to resume it, or name another folder",
		    sweep->folder, i ? keys[i] : "settings",
		    json_object_to_json_string_ext(was, JSON_C_TO_STRING_NOSLASHESCAPE));
		status = EXIT_USAGE;
	}
	status = status ?: compare_clusters(sweep, before, now);
	if (!status && number_in(before, "repeats") > sweep->repeats &&
	    number_in(before, "repeats") <= MAX_RUNS)
		sweep->repeats = (int64_t)number_in(before, "repeats");
	take_samples(sweep, before);
	json_object_put(before);
	json_object_put(now);
	return status;
}

static int save(const struct sweep *sweep, const char *path)
{
	struct draft draft;

	if (draft_begin(&draft, path))
		return EXIT_TRAINEMU;
	write_tree(draft.out, describe(sweep));
	return draft_finish(&draft) ? EXIT_TRAINEMU : 0;
}

/* It is held until the process ends. A file system without locks goes without. */
static int lock(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return 0;
	say("--out: another sweep is running in \"%s\"", folder);
	close(fd);
	return EXIT_USAGE;
}

int sweep_begin(struct sweep *sweep)
{
	char *path = format_text("%s/" PLAN_FILE, sweep->folder);
	int status = access(path, F_OK) ? folder_take(sweep->folder) : compare(sweep, path);

	status = status ?: lock(sweep->folder) ?: save(sweep, path);
	free(path);
	return status;
}

int sweep_read(struct sweep *sweep)
{
	char *path = format_text("%s/" PLAN_FILE, sweep->folder);
	struct json_object *plan = load(path), *varied = json_object_object_get(plan, "vary");
	int status = plan ? 0 : EXIT_USAGE;

	sweep_forget_varied(sweep);
	for (size_t i = 0; !status && i < json_object_array_length(varied); i++)
		status = sweep_vary(
			sweep, json_object_get_string(json_object_array_get_idx(varied, i)) ?: "");
	sweep->repeats = (int64_t)number_in(plan, "repeats");
	take_samples(sweep, plan);
	if (!status && sweep_runs(sweep) > MAX_RUNS) {
		say("%s has over %d runs", path, MAX_RUNS);
		status = EXIT_USAGE;
	}
	json_object_put(plan);
	free(path);
	return status;
}
