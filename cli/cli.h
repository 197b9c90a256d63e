/* SPDX-License-Identifier: MIT */
/* What the subcommands share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <stdbool.h>

#define SHIM_FOLDER "lib/trainemu"
#define SHIM_FILE "shim.so"
#define SHIM_PATH SHIM_FOLDER "/" SHIM_FILE

#define EXIT_USAGE 2	  /* a wrong flag or configuration */
#define EXIT_TRAINEMU 125 /* our own failure, apart from any status of the job's */

/* Each takes its own name as argv[0] and returns the exit status. */
int run_main(int argc, char **argv);
int record_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int validate_main(int argc, char **argv);
int up_main(int argc, char **argv);
int env_main(int argc, char **argv);
int down_main(int argc, char **argv);
int show_main(int argc, char **argv);
int link_main(int argc, char **argv);
int check_main(int argc, char **argv);
int collective_main(int argc, char **argv);
int predict_main(int argc, char **argv);
int search_main(int argc, char **argv);
int sweep_main(int argc, char **argv);
int calibrate_main(int argc, char **argv);
int report_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int complete_main(int argc, char **argv);

/* One line on standard error, after "trainemu: ". Standard output belongs to the job. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Ends the process without memory. Not for use while a job runs. */
__attribute__((returns_nonnull)) void *must(void *allocation);

/* Likewise, for what fails only without memory. */
void must_succeed(bool success);

/* Like asprintf(), and as must() without memory. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);

/* Returns @status, unless standard output could not be written. */
int finish_output(int status);

/* The path of one of our own files, such as "share/trainemu/fabrics". Free it; NULL on failure. */
char *installed_path(const char *relative);

#endif
