/* SPDX-License-Identifier: MIT */
/* The sections of a run's page. */
#ifndef CLI_PAGE_RUN_H
#define CLI_PAGE_RUN_H

#include "cli/page/page.h"

/* The typical step; without one, all that there is. */
void page_run_timeline(FILE *out, const struct run *run);
/* The steps and the link over time, with marks for changes and faults. */
void page_run_course(FILE *out, const struct run *run);
void page_step_link_use(FILE *out, const struct run *run);

#endif
