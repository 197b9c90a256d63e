/* SPDX-License-Identifier: MIT */
/* The network that a configuration describes: one link for each rank, joined by an ideal switch. */
#ifndef LIBEMU_FABRIC_H
#define LIBEMU_FABRIC_H

#include "libemu/config.h"
#include "libemu/core/link.h"

struct emu_link_settings emu_fabric_link(const struct emu_config *config);

/* NULL, or why the model cannot time this cluster although the configuration is valid. */
const char *emu_fabric_unsupported(const struct emu_config *config);

#endif
