// SPDX-License-Identifier: MIT
/* A prediction on the terminal. */
#include <math.h>

#include "cli/predict/answer.h"
#include "cli/report/text.h"

static void print_fact(void *out, const char *label, const char *text)
{
	fprintf(out, "%-10s ", label);
	put_text(out, text, FOR_TERMINAL);
	fputc('\n', out);
}

void answer_print_job(const struct answer *answer)
{
	answer_job_facts(stdout, answer, print_fact);
}

void answer_print_step(const struct answer *answer)
{
	answer_step_facts(stdout, answer, print_fact);
}

/* Neighbours with the same layers differ only in the micro-batches that they keep. */
void answer_print_stages(const struct answer *answer)
{
	struct emu_predictor *predictor = answer->predictor;
	const struct emu_deal *deal = &predictor->deal;
	uint32_t stages = (uint32_t)predictor->strategy.pp;

	if (stages > 1)
		printf("\n%-9s %6s %10s %10s %10s %11s\n", "stages", "layers", "compute", "exposed",
		       "idle", "memory");
	for (uint32_t first = 0, end = 0; stages > 1 && first < stages; first = end) {
		const double *parts = deal->hands[deal->hand_of[first]].parts;
		double activities[EMU_ACTIVITIES];
		char range[EMU_UNIT_MAX];

		while (end < stages && deal->hand_of[end] == deal->hand_of[first])
			end++;
		emu_activities_of(predictor, first, answer->layout.step, activities);
		snprintf(range, sizeof(range), end > first + 1 ? "%u-%u" : "%u", first, end - 1);
		printf("%-9s %6.0f %10s %10s %10s %11s\n", range,
		       parts[EMU_PART_LOWER] + parts[EMU_PART_UPPER],
		       as_time(1e9 *
			       (activities[EMU_ACTIVITY_COMPUTE] + activities[EMU_ACTIVITY_UPDATE]))
			       .text,
		       as_time(1e9 * emu_exposed_in(activities)).text,
		       as_time(rint(1e9 * activities[EMU_ACTIVITY_IDLE])).text,
		       as_size(emu_predictor_memory(predictor, first).total).text);
	}
}

void answer_print_events(const struct answer *answer)
{
	printf("\n%-22s %-9s %6s %11s %10s %10s\n", "event", "activity", "ranks", "size", "time",
	       "count");
	for (size_t i = 0; i < answer->events.count; i++) {
		const struct emu_merged_event *event = &answer->events.list[i];

		printf("%-22s %-9s %6.0u %11s %10s %10.0f\n", event->name,
		       emu_activity_names[event->activity], event->ranks,
		       event->bytes ? as_size(event->bytes).text : "",
		       as_time(1e9 * event->time).text, event->count);
	}
}

void answer_print_caveats(const struct answer *answer)
{
	for (size_t i = 0; i < answer->caveats.count; i++) {
		const struct emu_note *note = &answer->caveats.note[i];

		printf("%s%s: %s\n", i ? "" : "\n",
		       note->untrusted ? "beyond the validated range" : "note", note->text);
	}
}
