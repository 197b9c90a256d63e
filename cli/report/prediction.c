// SPDX-License-Identifier: MIT
#include "cli/report/prediction.h"

#include <stdlib.h>

#include "cli/report/tree.h"
#include "libemu/text.h"

int prediction_load(struct prediction *prediction, const char *dir)
{
	char why[EMU_WHY_MAX], *path = path_in(dir, PREDICTION_FILE),
			       *text = emu_text_read(path, why);
	struct json_object *json = text ? json_tokener_parse(text) : NULL;
	int err = -1;

	*prediction = (struct prediction){ dir, json };
	if (!text)
		complain(path, why);
	else if (!json)
		complain(path, "it is not JSON, or is cut short");
	else if (!number_in(json, "format"))
		complain(path, "it is not a prediction of trainemu's: it has no \"format\"");
	else if (is_too_new(json, path, PREDICTION_FORMAT))
		err = -1;
	else if (!number_in(json, "step_s") || number_in(json, "world") < 1 ||
		 !json_object_is_type(member_of(json, "activity_s"), json_type_object))
		complain(
			path,
			"\"step_s\", \"world\" or \"activity_s\" is missing or has an impossible value");
	else
		err = 0;
	free(text);
	free(path);
	return err;
}

void prediction_free(struct prediction *prediction)
{
	json_object_put(prediction->json);
}

void prediction_each_fact(void *to, const struct prediction *prediction, fact_printer *print)
{
	struct json_object *summary = member_of(prediction->json, "summary");

	for (size_t i = 0; i < length_of(summary); i++)
		print(to, text_in(item_of(summary, i), "label"),
		      text_in(item_of(summary, i), "text"));
}
