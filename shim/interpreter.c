// SPDX-License-Identifier: MIT
#include "shim/interpreter.h"

#include <dlfcn.h>
#include <stddef.h>

bool python_runs(void)
{
	int (*initialized)(void) = dlsym(RTLD_DEFAULT, "Py_IsInitialized");

	return initialized && initialized();
}

bool python_run(const char *source)
{
	int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
	void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
	int (*run)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
	int state, failed;

	if (!lock || !unlock || !run)
		return false;
	state = lock();
	failed = run(source, NULL);
	unlock(state);
	return !failed;
}
