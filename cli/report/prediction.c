// SPDX-License-Identifier: MIT
#include "cli/report/prediction.h"

#include <stdlib.h>

#include "cli/report/tree.h"
#include "libemu/text.h"

#define MAX_FACTS 100

static const char *fault_of(struct json_object *json)
{
	if (!json)
		return "it is not JSON, or is cut short";
	if (!number_in(json, "format"))
		return "it is not a prediction of trainemu's: it has no \"format\"";
	if (number_in(json, "step_s") < 1e-9 || number_in(json, "world") < 1)
		return "\"step_s\" or \"world\" is missing or has an impossible value";
	return NULL;
}

int prediction_load(struct prediction *prediction, const char *dir)
{
	char why[EMU_WHY_MAX], *path = path_in(dir, PREDICTION_FILE),
			       *text = emu_text_read(path, why);
	struct json_object *json = text ? json_tokener_parse(text) : NULL;
	const char *fault = text ? fault_of(json) : why;
	bool too_new = is_too_new(json, path, PREDICTION_FORMAT);

	*prediction = (struct prediction){ dir, json };
	if (fault && !too_new)
		complain(path, fault);
	free(text);
	free(path);
	return fault || too_new ? -1 : 0;
}

void prediction_free(struct prediction *prediction)
{
	json_object_put(prediction->json);
}

void prediction_each_fact(void *to, const struct prediction *prediction, fact_printer *print)
{
	struct json_object *summary = member_of(prediction->json, "summary");

	for (size_t i = 0; i < length_of(summary) && i < MAX_FACTS; i++)
		print(to, text_in(item_of(summary, i), "label"),
		      text_in(item_of(summary, i), "text"));
}
