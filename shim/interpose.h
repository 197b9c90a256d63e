/* SPDX-License-Identifier: MIT */
/* Stands in for functions of the job's libraries, and finds the originals. */
#ifndef SHIM_INTERPOSE_H
#define SHIM_INTERPOSE_H

#include <dlfcn.h>
#include <stddef.h>

#define EXPORTED_AS(symbol) __asm__(symbol) __attribute__((visibility("default")))

/* libc's @symbol, which has the type of @like. Other libraries' constructors run before ours. */
#define LIBC(symbol, like)                                \
	({                                                \
		static __typeof__(like) *_Atomic found;   \
                                                          \
		if (!found)                               \
			found = dlsym(RTLD_NEXT, symbol); \
		(__typeof__(like) *)found;                \
	})

struct original {
	const char *symbol;
	void *_Atomic address;
};

/* Begins the definition of @name, which takes the place of PyTorch's @symbol. */
#define INTERPOSE(type, name, symbol, ...)                                                  \
	static struct original original_##name                                              \
		__attribute__((section("originals"), used, aligned(8))) = { symbol, NULL }; \
	type name(__VA_ARGS__) EXPORTED_AS(symbol);                                         \
	type name(__VA_ARGS__)

#define ORIGINAL(name) ((__typeof__(name) *)original_address(&original_##name))

/* Ends the process if there is none. */
void *original_address(struct original *original);

/* The first interposed symbol that this PyTorch lacks, or NULL. */
const char *original_missing(void);

/* NULL if there is none. A library is never loaded for this. */
void *library_symbol(const char *library, const char *symbol);
void *torch_symbol(const char *symbol);

/* C++ values, as libstdc++ lays them out. */
#define VECTOR(type)                                 \
	struct {                                     \
		__typeof__(type) *begin, *end, *cap; \
	}
#define VECTOR_SIZE(vector) ((size_t)((vector).end - (vector).begin))

#define SHARED_PTR(type)       \
	struct {               \
		type *get;     \
		void *control; \
	}

struct string {
	char *text;
	size_t length;
	char local[16];
};

/* Text that fits in the string itself needs no destructor. */
#define SHORT_STRING(self, literal) ((struct string){ (self).local, sizeof(literal) - 1, literal })

#endif
