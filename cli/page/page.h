/* SPDX-License-Identifier: MIT */
/*
 * What every report's page is made of. It is one file, with no script and nothing to fetch. All
 * text that these functions take may be the user's, unless it is called a class.
 */
#ifndef CLI_PAGE_PAGE_H
#define CLI_PAGE_PAGE_H

#include "cli/report/sweep.h"

/* Of results in a table, and of bytes in their names. */
#define MAX_COMPARED 1000
#define MAX_NAME 200

#define PAGE_START \
	"<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=generator content=\"trainemu "

extern const char page_style[];

/* @kind is such as "run", and @name its folder or NULL. */
void page_begin(FILE *out, const char *kind, const char *name);
void page_end(FILE *out);

/* Writes <@tag>text</tag>, where @tag may have attributes of our own. */
__attribute__((format(printf, 3, 4))) void page_put(FILE *out, const char *tag, const char *format,
						    ...);

/* An entry of a <dl>. */
fact_printer page_fact;

/* A colour and its meaning. */
void page_key(FILE *out, const char *class, const char *meaning);
/* One for each part that any of @count digests has. */
void page_part_keys(FILE *out, const struct digest *digests, size_t count);

/* @headings end in NULL. An empty one is skipped. */
void page_begin_table(FILE *out, const char *const *headings);
void page_end_table(FILE *out);

/* Folded. @config is as from emu_config_to_json(). */
void page_configuration(FILE *out, struct json_object *config);

/* A bar of the step's parts, on a scale that ends at @longest. */
void page_split_bar(FILE *out, const struct digest *digest, double longest);
void page_badges(FILE *out, const struct digest *digest);

/* The step, its bottleneck, its split and its estimates. */
void page_overview(FILE *out, const struct digest *digest);

/* Each is what follows the page's beginning. */
void page_run(FILE *out, const struct run *run, const struct digest *digest);
void page_prediction(FILE *out, const struct prediction *prediction, const struct digest *digest);
void page_comparison(FILE *out, const struct comparison *comparison);
void page_sweep(FILE *out, const struct sweep_report *report);

/* A bar and a row for each, and then their own pages, folded. */
void page_compared(FILE *out, const struct comparison *comparison);
void page_folded(FILE *out, const struct comparison *comparison);

#endif
