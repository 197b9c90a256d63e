// SPDX-License-Identifier: MIT
/* Driver calls by name, and the names of errors. */
#include <stdio.h>

#include "selftests/rig/cuda/driver.h"
#include "selftests/rig/redirect.h"

#define ERROR(code, text)         \
	{                         \
		code, #code, text \
	}

static const struct error {
	CUresult code;
	const char *name, *text;
} errors[] = {
	ERROR(CUDA_SUCCESS, "no error"),
	ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
	ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
	ERROR(CUDA_ERROR_NOT_INITIALIZED, "cuInit() has not been called"),
	ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
	ERROR(CUDA_ERROR_INVALID_CONTEXT, "the thread has no context"),
	ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
	ERROR(CUDA_ERROR_ILLEGAL_STATE, "not permitted in this state"),
	ERROR(CUDA_ERROR_NOT_FOUND, "not found"),
	ERROR(CUDA_ERROR_NOT_READY, "not ready"),
	ERROR(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the memory is registered already"),
	ERROR(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the memory is not registered"),
	ERROR(CUDA_ERROR_NOT_SUPPORTED, "not supported"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error spoilt the capture"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures would merge"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture would wait for work outside it"),
	ERROR(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a capture"),
	ERROR(CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture"),
};

static const struct error *find_error(CUresult code)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].code == code)
			return &errors[i];
	return NULL;
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
	const struct error *error = find_error(code);

	*name = error ? error->name : NULL;
	return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **text)
{
	const struct error *error = find_error(code);

	*text = error ? error->text : NULL;
	return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* The rig has each call in one version: the one that cuda.h picks. */
void *driver_entry(const char *name)
{
	void *function = stand_in(name);
	char versioned[128];

	for (int version = 2; !function && version <= 3; version++) {
		snprintf(versioned, sizeof(versioned), "%s_v%d", name, version);
		function = stand_in(versioned);
	}
	return function;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
			  CUdriverProcAddressQueryResult *status)
{
	*function = driver_entry(name);
	if (status)
		*status = *function ? CU_GET_PROC_ADDRESS_SUCCESS :
				      CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
	return CUDA_SUCCESS;
}
