/* SPDX-License-Identifier: MIT */
/* The one job that a command line describes. */
#ifndef CLI_PREDICT_JOB_H
#define CLI_PREDICT_JOB_H

#include "cli/predict/catalog.h"

/* It points into itself, so it stays where it is. */
struct requested_job {
	struct catalog catalog;
	struct description description;
	struct emu_profiles profiles;
};

/* Returns 0, or EXIT_USAGE after saying why. Either way its catalog is to be freed. */
int job_of_request(struct requested_job *job, const struct request *request);

#endif
