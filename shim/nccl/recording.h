/* SPDX-License-Identifier: MIT */
/* Copies what the real ranks get from each other off the GPU, for "trainemu record". */
#ifndef SHIM_NCCL_RECORDING_H
#define SHIM_NCCL_RECORDING_H

#include "shim/nccl/call.h"

/* Notes a call among real ranks alone, whose result may be recorded. */
void recording_note(const struct call *call);

/* NCCL has queued the noted calls, with this @result, which is returned. */
ncclResult_t recording_take(ncclResult_t result);

#endif
