/* SPDX-License-Identifier: MIT */
/* What ProcessGroupGloo knows and Gloo does not: members, types, and when the job asked. */
#ifndef SHIM_GLOO_BACKEND_H
#define SHIM_GLOO_BACKEND_H

#include "shim/values/noise.h"

/* The call into ProcessGroupGloo that this thread is in. */
struct request {
	bool paired; /* a send or receive of the job's, and not part of a collective */
	enum number_format format;
};

extern _Thread_local struct request request;

#endif
