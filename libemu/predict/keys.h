/* SPDX-License-Identifier: MIT */
/* The keys of a model, a GPU, a stack or a strategy. One table serves files, flags and CSV. */
#ifndef LIBEMU_PREDICT_KEYS_H
#define LIBEMU_PREDICT_KEYS_H

#include "libemu/config.h"

#define EMU_NAME_MAX 64
#define EMU_VALUE_MAX 256

enum emu_key_kind {
	EMU_KEY_NAME, /* char[EMU_NAME_MAX] */
	/* int64_t */
	EMU_KEY_COUNT,
	EMU_KEY_CHOICE,
	EMU_KEY_SET, /* a bit for each choice */
	/* double */
	EMU_KEY_NUMBER,
	EMU_KEY_SHARE, /* of 1 */
	EMU_KEY_TIME,  /* seconds */
	EMU_KEY_SIZE,  /* bytes */
	EMU_KEY_RATE,  /* bytes a second */
};

/* The first name of a value is its canonical one. A list ends with no name. */
struct emu_choice {
	const char *name;
	int64_t value;
};

struct emu_key {
	const char *name;
	size_t offset;
	enum emu_key_kind kind;
	double initial; /* EMU_AUTO is also spelled "auto" then */
	double least, most;
	double doubt; /* the factor by which a fit may well move it; 0 if it is not fitted */
	const struct emu_choice *choices;
};

/* Its keys end with one that has no name. */
struct emu_keys {
	const char *section;
	const struct emu_key *keys;
};

extern const struct emu_choice emu_switch_choices[];

static inline double *emu_key_number(const struct emu_key *key, const void *object)
{
	return (double *)((char *)object + key->offset);
}

static inline int64_t *emu_key_integer(const struct emu_key *key, const void *object)
{
	return (int64_t *)((char *)object + key->offset);
}

static inline void emu_assume(int64_t *key, int64_t value)
{
	if (*key == EMU_AUTO)
		*key = value;
}

const char *emu_choice_name(const struct emu_choice *choices, int64_t value);

void emu_keys_init(const struct emu_keys *keys, void *object);

/* In any letter case, and with - for _. NULL, with the cause in @why, if there is none. */
const struct emu_key *emu_key_find(const struct emu_keys *keys, const char *name,
				   char why[EMU_WHY_MAX]);

/* Each returns 0, or -1 with the cause in @why. */
int emu_key_parse(const struct emu_key *key, void *object, const char *text, char why[EMU_WHY_MAX]);
int emu_keys_set(const struct emu_keys *keys, void *object, const char *name, const char *text,
		 char why[EMU_WHY_MAX]);

/*
 * Without a @name, the file has only [SECTION]. With one, [SECTION NAME] is read, and those of
 * other GPUs and stacks are passed over. Returns the number of keys that were set, or -1 as above.
 */
int emu_keys_read(const struct emu_keys *keys, void *object, const char *path, const char *name,
		  char why[EMU_WHY_MAX]);

const char *emu_key_text(const struct emu_key *key, const void *object, char text[EMU_VALUE_MAX]);

#endif
