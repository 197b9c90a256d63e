// SPDX-License-Identifier: MIT
#include "selftests/fuzz/fuzz.h"

const struct fuzz_target *const fuzz_targets[] = {
	&fuzz_stepper, &fuzz_store,  &fuzz_control, &fuzz_gloo,	   &fuzz_nccl, &fuzz_config,
	&fuzz_files,   &fuzz_record, &fuzz_request, &fuzz_command, NULL,
};
