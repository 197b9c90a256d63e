/* SPDX-License-Identifier: MIT */
/* NCCL's operators, and those that the job makes. */
#ifndef SHIM_NCCL_OPERATOR_H
#define SHIM_NCCL_OPERATOR_H

#include "shim/nccl/call.h"

/* Sets the kind and scalar of @fill. Returns false for an operator that NCCL will object to. */
bool operator_apply(const struct call *call, struct fill *fill);

#endif
