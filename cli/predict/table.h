/* SPDX-License-Identifier: MIT */
/* A table of training runs. docs/predict.md lists its columns. */
#ifndef CLI_PREDICT_TABLE_H
#define CLI_PREDICT_TABLE_H

#include "cli/predict/catalog.h"
#include "libemu/csv.h"

#define NO_HEADER "no row names two columns such as model, gpu, global_batch, tp and pp"

struct table {
	struct emu_csv csv;    /* at the latest row */
	struct emu_csv header; /* its cells point into the same text */
};

/* Returns 1, 0 if the file has no such header, or -1 with the cause in @why. It is to be closed. */
int table_open(struct table *table, const char *path, char why[EMU_WHY_MAX]);

/* Names the columns that mean nothing here, in case one was meant to. */
void table_say_unread(const struct table *table);

/* Describes and resolves the row's job. Returns NULL, or what is wrong with it; free that. */
char *table_job(const struct table *table, struct catalog *catalog,
		struct description *description);

/* Sets *@value to the number in that column, or to 0 for an empty cell. Returns as above. */
char *table_number(const struct table *table, const char *column, double *value);

#endif
