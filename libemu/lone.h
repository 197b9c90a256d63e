/* SPDX-License-Identifier: MIT */
/* An operation of the whole world on its own, as a user names it. */
#ifndef LIBEMU_LONE_H
#define LIBEMU_LONE_H

#include "libemu/config.h"
#include "libemu/op.h"

#define EMU_LONE_KINDS 10

/* The names of the kinds that can be asked for. emu_op_from_name() takes each. */
extern const char *const emu_lone_names[EMU_LONE_KINDS];

/* What @library runs when it is asked for @kind. */
struct emu_op emu_lone_op(const struct emu_config *config, enum emu_library library,
			  enum emu_op_kind kind, uint64_t bytes);

#endif
