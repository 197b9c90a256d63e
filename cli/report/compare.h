/* SPDX-License-Identifier: MIT */
/* Runs and predictions side by side. */
#ifndef CLI_REPORT_COMPARE_H
#define CLI_REPORT_COMPARE_H

#include "cli/report/digest.h"

#define MAX_DIFFERENCES 32
#define MOST_DRIFT 0.2 /* of a step, in the compute of like runs */

/* Starts zeroed. */
struct comparison {
	struct digest *digests;
	size_t count;
	size_t nr_pages, page_bytes;
};

/* The settings in which they differ. The keys are the comparison's. */
struct differences {
	const char *keys[MAX_DIFFERENCES];
	size_t count;
	bool more;
};

/* Whether one more's own page would still fit into the comparison's. */
bool comparison_has_room(const struct comparison *comparison);
/* Takes over @digest. */
void comparison_add(struct comparison *comparison, const struct digest *digest);
void comparison_free(struct comparison *comparison);

struct differences comparison_differences(const struct comparison *comparison);
/* "-" if it has none. */
const char *setting_of(const struct digest *digest, const char *key);

/* By MOST_DRIFT. The network does not change a job's compute, but a busy host does. */
bool compute_differs(double step, double exposed, double other_step, double other_exposed);

/* One sentence on the quickest and the slowest; NULL unless two have steps. Free it. */
char *comparison_sentence(const struct comparison *comparison);
/* After an empty line, unless it is NULL. Frees it. */
void print_sentence(char *sentence);

/* A table on standard output. */
void comparison_print(const struct comparison *comparison);

#endif
