// SPDX-License-Identifier: MIT
#include "cli/predict/ranking.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/report/text.h"
#include "cli/report/tree.h"

static void answer_at(const struct ranking *ranking, size_t place, struct answer *answer)
{
	const struct emu_candidate *best = ranking->search.families[place].finalists;

	answer_recall(answer, ranking->request, ranking->description, &best->strategy, best->step);
}

static char *example_of(const struct ranking *ranking, enum emu_rule rule)
{
	const struct emu_strategy *strategy =
		&ranking->search.tally.rejected[rule].nearest.strategy;
	const struct description *description = ranking->description;
	char why[EMU_WHY_MAX], *words, *text;

	if (emu_strategy_check(&description->job, strategy, why))
		return format_text("%s", why);
	emu_predictor_load(description->site->predictor, &description->job, strategy, why);
	words = strategy_words(strategy);
	text = format_text("%s, with %s", why, words);
	free(words);
	return text;
}

void ranking_print_rejections(const struct ranking *ranking, FILE *out)
{
	const char *heading = "\nrejected   rule         for example\n";

	for (enum emu_rule rule = 0; rule < EMU_RULES; rule++) {
		uint64_t count = ranking->search.tally.rejected[rule].count;
		char *example = count ? example_of(ranking, rule) : NULL;

		if (!example)
			continue;
		fprintf(out, "%s%8" PRIu64 "   %-12s %s\n", heading, count, emu_rule_names[rule],
			example);
		heading = "";
		free(example);
	}
}

static void print_place(const struct ranking *ranking, size_t place)
{
	struct answer answer;
	char *words;

	answer_at(ranking, place, &answer);
	words = strategy_words(&answer.predictor->strategy);
	printf("%3zu%c %9s %+6.1f%% %5.1f%% %10s %7" PRIu64 "  %s\n", place + 1,
	       answer.caveats.untrusted ? '*' : ' ', as_time(1e9 * answer.layout.step).text,
	       100 * (answer.layout.step / ranking->search.families->finalists->step - 1),
	       100 * answer.mfu, as_size(answer.predictor->fullest->memory.total).text,
	       ranking->search.families[place].feasible - 1, words);
	free(words);
	answer_free(&answer);
}

static void print_winner(const struct ranking *ranking)
{
	const char *framework;
	struct answer answer;
	char *flags, *command;

	answer_at(ranking, 0, &answer);
	flags = framework_flags(&answer, &framework);
	command = run_command(&answer);
	putchar('\n');
	answer_print_step(&answer);
	printf("%-10s %s\n%-10s %s COMMAND...\n", framework, flags, "emulate", command);
	answer_print_caveats(&answer);
	free(flags);
	free(command);
	answer_free(&answer);
}

void ranking_print(const struct ranking *ranking)
{
	const struct emu_search *search = &ranking->search;
	struct answer answer;

	answer_at(ranking, 0, &answer);
	answer_print_job(&answer);
	answer_free(&answer);
	printf("%-10s %" PRIu64 " strategies, of which %" PRIu64 " fit%s%s\n", "searched",
	       search->tally.evaluated, search->tally.feasible,
	       search->swaps ? "; none does without swapping" : "",
	       ranking->complete ? "" : "; interrupted, so these are the best so far");
	printf("\n%14s %7s %6s %10s %7s  strategy (* is beyond the validated range)\n", "step", "",
	       "MFU", "memory", "folded");
	for (size_t place = 0; place < search->nr_families; place++)
		print_place(ranking, place);
	ranking_print_rejections(ranking, stdout);
	print_winner(ranking);
}

static void add_place(struct json_object *object, const struct ranking *ranking, size_t place)
{
	const char *framework;
	struct answer answer;
	char *flags, *command;

	answer_at(ranking, place, &answer);
	flags = framework_flags(&answer, &framework);
	command = run_command(&answer);
	answer_add_summary(object, &answer);
	add_count(object, "folded", (double)ranking->search.families[place].feasible - 1);
	add_text(object, "framework", framework);
	add_text(object, "flags", flags);
	add_text(object, "run", command);
	free(flags);
	free(command);
	answer_free(&answer);
}

void ranking_print_json(const struct ranking *ranking)
{
	struct json_object *root = must(json_object_new_object()), *list;
	const struct emu_tally *tally = &ranking->search.tally;

	add_count(root, "evaluated", (double)tally->evaluated);
	add_count(root, "feasible", (double)tally->feasible);
	add_bool(root, "complete", ranking->complete);
	list = add_array(root, "best");
	for (size_t place = 0; place < ranking->search.nr_families; place++)
		add_place(add_object(list, NULL), ranking, place);
	list = add_array(root, "rejected");
	for (enum emu_rule rule = 0; rule < EMU_RULES; rule++) {
		char *example = tally->rejected[rule].count ? example_of(ranking, rule) : NULL;
		struct json_object *object = example ? add_object(list, NULL) : NULL;

		if (!object)
			continue;
		add_text(object, "rule", emu_rule_names[rule]);
		add_count(object, "count", (double)tally->rejected[rule].count);
		add_text(object, "example", example);
		free(example);
	}
	answer_add_job(root, ranking->description);
	write_tree(stdout, root);
}
