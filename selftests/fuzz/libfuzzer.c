// SPDX-License-Identifier: MIT
/* Runs the target that FUZZ_TARGET names under libFuzzer, in the current folder. */
#include <sys/stat.h>

#include "selftests/fuzz/fuzz.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *data, size_t size));

static const struct fuzz_target *target;

void fuzz_seed(struct buffer *seed)
{
	static int count;
	char name[32];

	snprintf(name, sizeof(name), "seeds/%d", count++);
	fuzz_file(name, buffer_bytes(seed));
	buffer_free(seed);
}

void fuzz_bad_seed(struct buffer *seed)
{
	fuzz_seed(seed);
}

static void write_dictionary(void)
{
	struct buffer text = {};

	buffer_printf(&text, "\"\\xff\\xff\\xff\\x7f\"\n");
	for (const char *const *word = target->words; word && *word; word++) {
		buffer_printf(&text, "\"");
		for (const char *c = *word; *c; c++)
			buffer_printf(&text, "\\x%02x", (unsigned char)*c);
		buffer_printf(&text, "\"\n");
	}
	fuzz_file("dictionary", buffer_bytes(&text));
	buffer_free(&text);
}

static int run(const uint8_t *data, size_t size)
{
	target->run((struct bytes){ (const char *)data, size });
	return 0;
}

int main(int argc, char **argv)
{
	static char **arguments, max_length[32];
	const char *name = getenv("FUZZ_TARGET");

	for (const struct fuzz_target *const *each = fuzz_targets; *each; each++) {
		if (!name)
			puts((*each)->name);
		else if (!strcmp(name, (*each)->name))
			target = *each;
	}
	if (!name)
		return 0;
	if (!target) {
		fprintf(stderr, "there is no fuzz target \"%s\"; %s lists them\n", name, argv[0]);
		return 2;
	}
	MUST(!mkdir("seeds", 0777) || errno == EEXIST);
	target->sow();
	write_dictionary();
	snprintf(max_length, sizeof(max_length), "-max_len=%zu", target->max_bytes);
	arguments = calloc(argc + 2, sizeof(*arguments));
	MUST(arguments);
	memcpy(arguments, argv, argc * sizeof(*arguments));
	arguments[argc++] = max_length;
	return LLVMFuzzerRunDriver(&argc, &arguments, run);
}
