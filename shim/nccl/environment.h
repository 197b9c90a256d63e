/* SPDX-License-Identifier: MIT */
/*
 * Scripts set NCCL's variables after launch, so those of the transport are enforced where NCCL
 * reads them, in getenv(). The job's children do not inherit that. Those that tune are left alone.
 */
#ifndef SHIM_NCCL_ENVIRONMENT_H
#define SHIM_NCCL_ENVIRONMENT_H

/* Before NCCL's first communicator. Tells the report which of the job's are overridden. */
void nccl_enforce_variables(void);

#endif
