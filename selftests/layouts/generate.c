// SPDX-License-Identifier: MIT
/*
 * Usage: generate VERSION=LIBRARY...
 * Prints daemon/nccl/layout_table.c. Versions are ncclGetVersion()'s, oldest first.
 */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/nccl/layout_private.h"

struct row {
	long version;
	struct nccl_layout layout;
	bool stripped;
	/* The oldest with the same layout. */
	const struct row *first;
};

/*
 * NVIDIA's builds of these releases have symbols but no DWARF. What changed since the release
 * before was read from their machine code, in the functions named here.
 */
static bool amend(long version, struct nccl_layout *layout)
{
	switch (version) {
	case 23206:
		layout->peer_info.size = 184;	      /* initTransportsRank, fillInfo */
		layout->comm.size = 1202512;	      /* ncclCallocDebug<ncclComm> */
		layout->comm.hash.offset = 1183512;   /* ncclCommInitRankFunc */
		layout->proxy_args.size = 38648;      /* allocateArgs */
		layout->proxy_args.subs.size = 38400; /* the rest: ncclProxyOpToArgs */
		layout->proxy_args.slice_steps.offset = 38432;
		layout->proxy_args.chunk_steps.offset = 38436;
		layout->proxy_sub.size = 600;
		/* ncclProfilerStartProxyOpEvent. A second plugin's handle follows the first's. */
		layout->proxy_sub.event_handle.offset = 288;
		return true;
	case 23207:
		layout->graphs.size = 2328; /* initTransportsRank */
		layout->comm.size = 1202520;
		layout->comm.hash.offset = 1183520;
		return true;
	default:
		return false;
	}
}

static void read_row(const char *argument, const struct row *previous, struct row *row)
{
	struct debuginfo *info;
	char why[EMU_WHY_MAX];
	char *path;
	int error;

	row->version = strtol(argument, &path, 10);
	if (*path++ != '=' || row->version <= previous->version)
		errx(1, "\"%s\" is not VERSION=LIBRARY, or is out of order", argument);
	row->layout = previous->layout;
	error = debuginfo_open(path, &info);
	row->stripped = error == -ENODATA;
	if (!error) {
		error = nccl_layout_from_dwarf(info, &row->layout, why);
		debuginfo_close(info);
	} else if (!row->stripped) {
		emu_refuse(why, "%s", strerror(-error));
	} else if (amend(row->version, &row->layout)) {
		error = nccl_layout_check(&row->layout, why);
	} else {
		emu_refuse(why, "no DWARF; read its machine code, and add it to amend()");
	}
	if (error)
		errx(1, "%s: %s", path, why);
}

static void print_layout(const struct row *row)
{
	if (row->stripped)
		puts("/* No DWARF: the one above, amended from this release's machine code. */");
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
	     "/* Written by \"make nccl-layouts\", from NVIDIA's builds. */\n"
	     "#include \"daemon/nccl/layout_private.h\"\n");
	for (int i = 1; i < argc; i++) {
		struct row *row = &rows[i];

		read_row(argv[i], row - 1, row);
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
