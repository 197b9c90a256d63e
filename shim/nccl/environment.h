/* SPDX-License-Identifier: MIT */
/*
 * Scripts set NCCL's variables after launch, so those of the transport are enforced only when the
 * job makes its first communicator, which is when NCCL reads them. Those that tune are left alone.
 */
#ifndef SHIM_NCCL_ENVIRONMENT_H
#define SHIM_NCCL_ENVIRONMENT_H

void nccl_set_environment(void);

#endif
