// SPDX-License-Identifier: MIT
/*
 * Adds up the time that a job spends in the shim. It is preloaded ahead of that, and also takes the
 * place of the functions that the shim calls on, so it sees both sides.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "shim/gloo/symbols.h"

/* None of them has more arguments, or any but integers and pointers. */
typedef long function(long a, long b, long c, long d);

static _Atomic int64_t total_ns;
static _Thread_local int64_t entered __attribute__((tls_model("initial-exec")));

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void enter_shim(void)
{
	entered = now_ns();
}

/* One reading of the clock lies between the two, and is ours. A third tells what that takes. */
static void leave_shim(void)
{
	int64_t left = now_ns(), reading = now_ns() - left;

	if (entered)
		total_ns += left - entered - reading;
	entered = 0;
}

#define PROBE(name, symbol)                                      \
	static function *original_##name;                        \
	function above_##name __asm__(symbol);                   \
	long above_##name(long a, long b, long c, long d)        \
	{                                                        \
		static function *_Atomic shim;                   \
		long result;                                     \
                                                                 \
		shim = shim ?: dlsym(RTLD_NEXT, symbol);         \
		enter_shim();                                    \
		result = shim(a, b, c, d);                       \
		leave_shim();                                    \
		return result;                                   \
	}                                                        \
	static long below_##name(long a, long b, long c, long d) \
	{                                                        \
		long result;                                     \
                                                                 \
		leave_shim();                                    \
		result = original_##name(a, b, c, d);            \
		enter_shim();                                    \
		return result;                                   \
	}

PROBE(all_reduce, GLOO_ALL_REDUCE)
PROBE(context, BACKEND_CONTEXT)
PROBE(wait, CONDITION_WAIT)
PROBE(recv, "recv")

struct swap {
	function *from, *to;
	int count;
};

/* Wherever the shim keeps that address. */
static int swap_in_shim(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct swap *swap = argument;

	(void)size;
	for (int i = 0; strstr(object->dlpi_name, "/shim.so") && i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		uintptr_t end = start + segment->p_memsz, page = start & -getpagesize();

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
		    mprotect((void *)page, end - page, PROT_READ | PROT_WRITE))
			continue;
		for (function **word = (function **)start; word < (function **)end; word++) {
			if (*word == swap->from) {
				*word = swap->to;
				swap->count++;
			}
		}
	}
	return 0;
}

static int go_below(const char *library, const char *symbol, function **original, function *probe)
{
	struct swap swap = { dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), symbol), probe, 0 };

	*original = swap.from;
	if (swap.from)
		dl_iterate_phdr(swap_in_shim, &swap);
	return swap.count;
}

int probe_attach(void);
int64_t probe_total_ns(void);

/* After an operation, so that the shim has found them all. Returns 0 if it cannot be measured. */
int probe_attach(void)
{
	return go_below("libtorch_cpu.so", GLOO_ALL_REDUCE, &original_all_reduce,
			below_all_reduce) &&
	       go_below("libtorch_cpu.so", BACKEND_CONTEXT, &original_context, below_context) &&
	       go_below("libc.so.6", "pthread_cond_wait", &original_wait, below_wait) &&
	       go_below("libc.so.6", "recv", &original_recv, below_recv);
}

int64_t probe_total_ns(void)
{
	return total_ns;
}
