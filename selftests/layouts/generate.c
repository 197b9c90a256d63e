// SPDX-License-Identifier: MIT
/*
 * Usage: generate VERSION=LIBRARY...
 * Prints daemon/nccl/layout_table.c. Versions are ncclGetVersion()'s, oldest first.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/nccl/layout_private.h"

struct row {
	long version;
	struct nccl_layout layout;
	/* The oldest with the same layout. */
	const struct row *first;
};

static void read_row(const char *argument, struct row *row)
{
	struct debuginfo *info;
	char why[EMU_WHY_MAX];
	char *path;
	int error;

	row->version = strtol(argument, &path, 10);
	if (*path++ != '=')
		errx(1, "\"%s\" is not VERSION=LIBRARY", argument);
	error = debuginfo_open(path, &info);
	if (error)
		errx(1, "cannot read the DWARF of %s: %s", path, strerror(-error));
	if (nccl_layout_from_dwarf(info, &row->layout, why))
		errx(1, "%s: %s", path, why);
	debuginfo_close(info);
}

static void print_layout(const struct row *row)
{
	printf("static const struct nccl_layout since_%ld = {\n", row->version);
	nccl_layout_print(stdout, &row->layout);
	puts("};\n");
}

int main(int argc, char **argv)
{
	struct row *rows = calloc(argc, sizeof(*rows));

	if (!rows || argc < 2)
		errx(1, "usage: generate VERSION=LIBRARY...");
	puts("// SPDX-License-Identifier: MIT\n"
	     "/* Written by \"make nccl-layouts\", from the DWARF in NVIDIA's builds. */\n"
	     "#include \"daemon/nccl/layout_private.h\"\n");
	for (int i = 1; i < argc; i++) {
		struct row *row = &rows[i];

		read_row(argv[i], row);
		row->first = &rows[1];
		while (memcmp(&row->first->layout, &row->layout, sizeof(row->layout)) != 0)
			row->first++;
		if (row->first == row)
			print_layout(row);
	}
	puts("/* clang-format off */\nconst struct nccl_release nccl_releases[] = {");
	for (int i = 1; i < argc; i++)
		printf("\t{ %ld, &since_%ld },\n", rows[i].version, rows[i].first->version);
	puts("};\n/* clang-format on */\n\n"
	     "const size_t nccl_release_count = sizeof(nccl_releases) / sizeof(nccl_releases[0]);");
	free(rows);
	return fflush(stdout) != 0;
}
