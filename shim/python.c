// SPDX-License-Identifier: MIT
#include "shim/python.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool python_present(void)
{
	return dlsym(RTLD_DEFAULT, "Py_IsInitialized");
}

bool python_runs(void)
{
	int (*initialized)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");

	return initialized && initialized();
}

bool python_run(const char *format, ...)
{
	int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
	void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
	int (*run)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
	int state, failed;
	va_list args;
	char *source;

	if (!lock || !unlock || !run)
		return false;
	va_start(args, format);
	failed = vasprintf(&source, format, args) < 0;
	va_end(args);
	if (failed)
		return false;
	state = lock();
	failed = run(source, NULL);
	unlock(state);
	free(source);
	return !failed;
}
