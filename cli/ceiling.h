/* SPDX-License-Identifier: MIT */
/* Estimates which links this host's sockets can carry for NCCL. */
#ifndef CLI_CEILING_H
#define CLI_CEILING_H

#include "libemu/config.h"

/* Says whether a run's step would be measured or only modelled. It takes a few milliseconds. */
void say_kind_of_answer(const struct emu_config *config);

#endif
