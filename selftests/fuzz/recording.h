/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_FUZZ_RECORDING_H
#define SELFTESTS_FUZZ_RECORDING_H

#include "selftests/fuzz/fuzz.h"

/* Has the shim read @text as a rank's recording. */
bool read_recording_text(char *text, size_t length);
/* And as the value of ENV_OVERRIDES. */
bool read_overrides_text(const char *text);

#endif
