// SPDX-License-Identifier: MIT
#include "cli/trace/library.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/trace/code.h"
#include "daemon/nccl/layout.h"
#include "libemu/array.h"
#include "shim/gloo/symbols.h"

#define MAX_RETURNS 16
#define NCCL_BANNER "NCCL version "

struct function {
	const char *symbol; /* as code_find() takes it */
	enum hook entry, leaving;
	enum emu_op_kind kind;
};

#define COLLECTIVE(NAME)                                                            \
	{                                                                           \
		GLOO_##NAME, HOOK_COLLECTIVE, HOOK_COLLECTIVE_RETURN, EMU_OP_##NAME \
	}
#define NCCL(name, KIND)                                         \
	{                                                        \
		"nccl" name, HOOK_NCCL, HOOK_NONE, EMU_OP_##KIND \
	}
#define BOTH_FORMS(name, KIND) NCCL(name, KIND), NCCL(name "Config", KIND)
#define WITH_BUFFER "C1ERN2at6TensorESt10unique_ptrIN4gloo9transport13UnboundBuffer*"

static const struct function torch_functions[] = {
	COLLECTIVE(ALL_REDUCE),
	COLLECTIVE(REDUCE),
	COLLECTIVE(ALL_GATHER),
	COLLECTIVE(ALL_GATHER_V),
	COLLECTIVE(ALL_TO_ALL),
	COLLECTIVE(BROADCAST),
	COLLECTIVE(GATHER),
	COLLECTIVE(SCATTER),
	COLLECTIVE(BARRIER),
	{ GLOO_ALL_TO_ALL_V, HOOK_UNEVEN_ALL_TO_ALL, HOOK_COLLECTIVE_RETURN, EMU_OP_ALL_TO_ALL },
	{ BUFFER_DELETE, .entry = HOOK_BUFFER_DELETE },
	{ GLOO_CONNECT, .entry = HOOK_CONNECT },
	{ BACKEND_CONTEXT, HOOK_CONTEXT, .leaving = HOOK_CONTEXT_RETURN },
	{ BACKEND_SEND, .entry = HOOK_TRANSFER },
	{ BACKEND_RECV, .entry = HOOK_TRANSFER },
	{ BACKEND_RECV_ANY, .entry = HOOK_TRANSFER_FROM_ANY },
	{ BACKEND "8SendWork" WITH_BUFFER, HOOK_WORK, HOOK_NONE, EMU_OP_SEND },
	{ BACKEND "8RecvWork" WITH_BUFFER, HOOK_WORK, HOOK_NONE, EMU_OP_RECV },
	{ BACKEND "8SendWork4waitE*", HOOK_WORK_WAIT, .leaving = HOOK_WORK_WAIT_RETURN },
	{ BACKEND "8RecvWork4waitE*", HOOK_WORK_WAIT, .leaving = HOOK_WORK_WAIT_RETURN },
	{ 0 },
};

static const struct function cxx_functions[] = {
	{ CONDITION_WAIT, HOOK_WAIT, .leaving = HOOK_WAIT_RETURN },
	{ "__cxa_throw", .entry = HOOK_THROW },
	{ "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE", .entry = HOOK_THROW },
	{ 0 },
};

/* ncclBcast() calls ncclBroadcast(). */
static const struct function nccl_functions[] = {
	BOTH_FORMS("AllReduce", ALL_REDUCE),
	BOTH_FORMS("Reduce", REDUCE),
	BOTH_FORMS("ReduceScatter", REDUCE_SCATTER),
	BOTH_FORMS("AllGather", ALL_GATHER),
	BOTH_FORMS("AlltoAll", ALL_TO_ALL),
	BOTH_FORMS("Gather", GATHER),
	BOTH_FORMS("Broadcast", BROADCAST),
	BOTH_FORMS("Scatter", SCATTER),
	NCCL("Send", SEND),
	NCCL("Recv", RECV),
	{ 0 },
};

static const struct {
	const char *name;
	const struct function *functions;
} kinds[LIBRARY_KINDS] = {
	[LIBRARY_TORCH] = { "libtorch_cpu.so", torch_functions },
	[LIBRARY_CXX] = { "libstdc++.so", cxx_functions },
	[LIBRARY_NCCL] = { "libnccl.so", nccl_functions },
};

static struct known {
	struct known *next;
	dev_t device;
	ino_t inode;
	struct library library;
} * known_libraries;

enum library_kind library_kind_of(const char *path)
{
	enum library_kind kind = 0;

	while (kind < LIBRARY_KINDS &&
	       strncmp(basename(path), kinds[kind].name, strlen(kinds[kind].name)) != 0)
		kind++;
	return kind;
}

static void add_site(struct library *library, struct site site)
{
	must_succeed(EMU_APPEND(library->sites, library->nr_sites, &site));
}

/*
 * The kernel's return probe replaces the return address, and an exception that met it would abort
 * the job. So it is only for a function that throws none, and others are probed where they return.
 */
static bool add_returns(struct library *library, struct code *code, const struct symbol *symbol,
			union cookie cookie)
{
	uint64_t offsets[MAX_RETURNS];
	int count = cookie.hook == HOOK_WAIT_RETURN ?
			    CODE_LEAF :
			    code_returns(code, symbol, offsets, MAX_RETURNS);

	if (count == CODE_LEAF &&
	    (cookie.hook == HOOK_WAIT_RETURN || cookie.hook == HOOK_CONTEXT_RETURN))
		add_site(library, (struct site){ symbol->offset, cookie, true });
	for (int i = 0; i < count; i++)
		add_site(library, (struct site){ offsets[i], cookie, false });
	return count || cookie.hook == HOOK_COLLECTIVE_RETURN;
}

static void add_function(struct library *library, struct code *code,
			 const struct function *function, uint32_t identity)
{
	union cookie cookie = { { function->entry, function->kind, 0, identity } };
	struct symbol symbol;

	if (!code_find(code, function->symbol, &symbol)) {
		/* NCCL's releases differ in which they have. */
		if (function->entry != HOOK_NCCL)
			emu_refuse(library->fault, "it lacks %s", function->symbol);
		return;
	}
	add_site(library, (struct site){ symbol.offset, cookie, false });
	cookie.hook = function->leaving;
	if (cookie.hook && !add_returns(library, code, &symbol, cookie))
		emu_refuse(library->fault, "the end of %s cannot be found", function->symbol);
}

/* A job may have made its communicators before we came, so each is asked for its size and rank. */
static uint32_t find_identity(struct library *library, struct code *code, int fd, const char *path,
			      uid_t user)
{
	char text[sizeof(library->version)], *rest = text;
	struct nccl_layout layout;
	int version = 0;

	if (!code_number_after(code, NCCL_BANNER, text, sizeof(text))) {
		emu_refuse(library->fault, "it does not tell its version");
		return 0;
	}
	memcpy(library->version, text, sizeof(text));
	while (rest)
		version =
			100 * (version % 10000) + (int)(strtol(strsep(&rest, "."), NULL, 10) % 100);
	if (nccl_layout_read_as(user, path, fd, version, &layout, library->fault))
		return 0;
	library->fault[0] = '\0';
	return layout.comm.hash.offset;
}

static void find_sites(struct library *library, int fd, const char *path, enum library_kind kind,
		       uid_t user)
{
	struct code *code = code_open(fd);
	uint32_t identity;

	if (!code) {
		emu_refuse(library->fault, "it is not an ELF file for x86-64");
		return;
	}
	identity = kind == LIBRARY_NCCL ? find_identity(library, code, fd, path, user) : 0;
	for (const struct function *function = kinds[kind].functions; function->symbol; function++)
		add_function(library, code, function, identity);
	code_close(code);
}

const struct library *library_read(const char *path, enum library_kind kind, uid_t user)
{
	/* A mapped file is never a link, and the job could point one at a device. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct known *known = known_libraries;
	struct stat file = {};

	if (fd < 0)
		return NULL;
	fstat(fd, &file);
	while (known && (known->device != file.st_dev || known->inode != file.st_ino))
		known = known->next;
	if (!known) {
		known = must(malloc(sizeof(*known)));
		*known = (struct known){ known_libraries, file.st_dev, .inode = file.st_ino };
		known_libraries = known;
		find_sites(&known->library, fd, path, kind, user);
	}
	close(fd);
	return &known->library;
}
