/* SPDX-License-Identifier: MIT */
#ifndef SHIM_TORCHRUN_H
#define SHIM_TORCHRUN_H

/* If this interpreter is about to run torchrun, makes that the launcher of one node, this host. */
void torchrun_keep_local(char **argv);

#endif
