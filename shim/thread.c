// SPDX-License-Identifier: MIT
#include "shim/thread.h"

#include <pthread.h>
#include <signal.h>

bool thread_start(void *(*function)(void *argument), void *argument)
{
	sigset_t all, old;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, function, argument) ?: pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return !error;
}
