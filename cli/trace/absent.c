// SPDX-License-Identifier: MIT
/* Stands in for the tracer in a build that could not make it. */
#include "cli/cli.h"
#include "cli/trace/tracer.h"

int tracer_prepare(const struct trace *trace)
{
	(void)trace;
	say("trace is not in this build, which lacked " TRACE_LACKS
	    "; \"make deps\" installs what Debian and Ubuntu have, and \"make\" then adds it");
	return EXIT_TRAINEMU;
}

int tracer_start(struct trace *trace)
{
	return tracer_prepare(trace);
}
