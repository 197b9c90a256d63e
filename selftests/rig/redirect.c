// SPDX-License-Identifier: MIT
#include "selftests/rig/redirect.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/rig/cuda/cuda12.h"
#include "selftests/rig/rig.h"

#ifndef __x86_64__
#error "the rig writes x86-64 instructions"
#endif

struct __attribute__((packed)) jump {
	uint8_t movabs_rax[2];
	const void *target;
	uint8_t jmp_rax[2];
};

struct __attribute__((packed)) thunk {
	uint8_t movabs_rdi[2];
	const char *name;
	struct jump jump;
};

struct library {
	const char *prefix;
	uint32_t table_type;
	const char *path;
	char *base;
	const Elf64_Sym *symbols, *end;
	const char *names;
};

static struct library nccl = { .prefix = "libnccl.so", .table_type = SHT_SYMTAB };
static struct library runtime = { .prefix = "libcudart.so", .table_type = SHT_DYNSYM };

static struct jump jump_to(const void *target)
{
	return (struct jump){ { 0x48, 0xb8 }, target, { 0xff, 0xe0 } };
}

static void no_stand_in(const char *name)
{
	die("%s has no stand-in", name);
}

void *trap(const char *name)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct thunk *next, *end;
	struct thunk *thunk;

	pthread_mutex_lock(&lock);
	if (next == end) {
		next = mmap(NULL, 1024 * sizeof(*next), PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (next == MAP_FAILED)
			die("cannot map code: %m");
		end = next + 1024;
	}
	thunk = next++;
	pthread_mutex_unlock(&lock);
	*thunk = (struct thunk){ { 0x48, 0xbf }, strdup(name), jump_to(no_stand_in) };
	return thunk;
}

static void *self;

static void find_self(void)
{
	Dl_info info;

	if (dladdr(find_self, &info))
		self = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (!self)
		die("cannot find my own library");
}

void *stand_in(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	void *function;

	pthread_once(&once, find_self);
	function = dlsym(self, name);
	/* The program must not find this failure when it asks about its own. */
	if (!function)
		dlerror();
	return function;
}

static void read_symbols(struct library *library)
{
	const char *image = map_file(library->path, &(size_t){ 0 });
	const Elf64_Ehdr *header = (const void *)image;
	const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);

	for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
		if (table->sh_type != library->table_type)
			continue;
		library->symbols = (const void *)(image + table->sh_offset);
		library->end = library->symbols + table->sh_size / sizeof(Elf64_Sym);
		library->names = image + sections[table->sh_link].sh_offset;
		return;
	}
	die("%s has no symbol table", library->path);
}

static bool is_function(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

/* Not a fragment such as "cudaMalloc.cold", nor one of NCCL's tiny fillers for newer calls. */
static bool is_runtime_call(const struct library *library, const Elf64_Sym *symbol)
{
	const char *name = library->names + symbol->st_name;

	return is_function(symbol) && symbol->st_size >= sizeof(struct jump) &&
	       !strncmp(name, "cuda", 4) && isupper(name[4]) && !strchr(name, '.');
}

static void protect(char *base, size_t from, size_t to, int protection)
{
	from -= from % getpagesize();
	if (mprotect(base + from, to - from, protection))
		die("cannot change the protection of code: %m");
}

static const Elf64_Sym *find_symbol(const struct library *library, const char *name)
{
	for (const Elf64_Sym *symbol = library->symbols; symbol < library->end; symbol++)
		if (symbol->st_shndx != SHN_UNDEF &&
		    !strcmp(library->names + symbol->st_name, name))
			return symbol;
	return NULL;
}

static void *replacement(const char *name, bool is_cuda12)
{
	void *function = is_cuda12 ? cuda12_stand_in(name) : NULL;

	return function ?: stand_in(name) ?: trap(name);
}

static void redirect(const struct library *library)
{
	bool is_cuda12 = find_symbol(library, CUDA12_SIGN);
	size_t from = SIZE_MAX, to = 0;
	const Elf64_Sym *symbol;

	for (symbol = library->symbols; symbol < library->end; symbol++) {
		if (!is_runtime_call(library, symbol))
			continue;
		from = MIN(from, symbol->st_value);
		to = MAX(to, symbol->st_value + sizeof(struct jump));
	}
	if (!to)
		return;

	protect(library->base, from, to, PROT_READ | PROT_WRITE | PROT_EXEC);
	for (symbol = library->symbols; symbol < library->end; symbol++) {
		const char *name = library->names + symbol->st_name;

		if (is_runtime_call(library, symbol))
			*(struct jump *)(library->base + symbol->st_value) =
				jump_to(replacement(name, is_cuda12));
	}
	protect(library->base, from, to, PROT_READ | PROT_EXEC);
}

static int match(struct dl_phdr_info *object, size_t size, void *wanted)
{
	struct library *library = wanted;

	if (strncmp(basename(object->dlpi_name), library->prefix, strlen(library->prefix)) != 0)
		return 0;
	library->path = strdup(object->dlpi_name);
	library->base = (char *)object->dlpi_addr;
	return 1;
}

static void attach(struct library *library)
{
	if (library->path || !dl_iterate_phdr(match, library))
		return;
	read_symbols(library);
	redirect(library);
	trace("redirected %s", library->path);
}

__attribute__((constructor)) void redirect_libraries(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	attach(&nccl);
	attach(&runtime);
	pthread_mutex_unlock(&lock);
}

const char *nccl_path(void)
{
	return nccl.path;
}

void *nccl_symbol(const char *name, size_t *size)
{
	const Elf64_Sym *symbol = find_symbol(&nccl, name);

	if (!symbol)
		die("%s has no symbol %s", nccl.path, name);
	*size = symbol->st_size;
	return nccl.base + symbol->st_value;
}

const char *nccl_function_name(const void *address)
{
	for (const Elf64_Sym *symbol = nccl.symbols; symbol < nccl.end; symbol++)
		if (nccl.base + symbol->st_value == address && is_function(symbol))
			return nccl.names + symbol->st_name;
	return NULL;
}
