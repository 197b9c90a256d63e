/* SPDX-License-Identifier: MIT */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

/*
 * Turns @dir/record.jsonl into @dir/report.json, and prints the summary on standard error.
 * Returns 0, or -1 after saying why.
 */
int report_finish_run(const char *dir);
/* Only prints it. */
void report_say_summary(const char *dir);

#endif
