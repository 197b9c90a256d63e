// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/layout.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/nccl/dwarf.h"
#include "selftests/rig/redirect.h"
#include "selftests/rig/rig.h"

#define TREE_GROWTH 16

#define RECORD_ROW(record, type) type,
#define MEMBER_ROW(record, name, path) { record, path },

static const char *const record_names[] = { LAYOUT_RECORDS(RECORD_ROW) };
static const struct {
	enum record record;
	const char *path;
} member_names[] = { LAYOUT_MEMBERS(MEMBER_ROW) };

static struct debuginfo_type records[RECORDS];
static struct debuginfo_member members[MEMBERS];

static int nccl_version(void)
{
	int (*get_version)(int *) = nccl_symbol("ncclGetVersion", &(size_t){ 0 });
	int version;

	get_version(&version);
	return version;
}

static void check_series(const char *path)
{
	int version = nccl_version();
	char banner[32];
	size_t size;
	void *image = map_file(path, &size);

	snprintf(banner, sizeof(banner), "NCCL version %d.%d.", version / 10000,
		 version / 100 % 100);
	if (!memmem(image, size, banner, strlen(banner)))
		die("%s has no DWARF, and RIG_LAYOUT is not %sx", nccl_path(), banner);
	munmap(image, size);
}

static struct debuginfo *open_layouts(const char **path)
{
	const char *substitute = getenv("RIG_LAYOUT");
	struct debuginfo *info;
	int error = debuginfo_open(*path, &info);

	if (error == -ENODATA && substitute && *substitute) {
		check_series(substitute);
		*path = substitute;
		error = debuginfo_open(*path, &info);
	}
	if (error == -ENODATA)
		die("%s has no DWARF; name a libnccl of the same series that has in RIG_LAYOUT",
		    *path);
	if (error)
		die("%s: %s", *path, strerror(-error));
	return info;
}

static bool find_record(struct debuginfo *info, enum record record)
{
	return debuginfo_find_type(info, "enqueue.cc", record_names[record], &records[record]) ||
	       debuginfo_find_type(info, "init.cc", record_names[record], &records[record]);
}

/*
 * 2.32.6 and 2.32.7 have no DWARF. Their memory shows the records of 2.32.3, but for the two trees
 * in a channel's, which have grown at their ends.
 */
static void amend_borrowed(void)
{
	int version = nccl_version();

	if (version != 23206 && version != 23207)
		return;
	records[CHANNEL].size += 2 * TREE_GROWTH;
	members[CHANNEL_WORKS_DONE].offset += 2 * TREE_GROWTH;
}

void layout_load(void)
{
	const char *path = nccl_path();
	struct debuginfo *info = open_layouts(&path);

	for (enum record i = 0; i < RECORDS; i++)
		if (!find_record(info, i))
			die("%s has no struct %s; the rig needs NCCL 2.28 or later", path,
			    record_names[i]);
	for (enum member i = 0; i < MEMBERS; i++) {
		enum record record = member_names[i].record;

		if (!debuginfo_find_member(info, records[record], member_names[i].path,
					   &members[i]))
			die("%s has no %s in struct %s", path, member_names[i].path,
			    record_names[record]);
	}
	debuginfo_close(info);
	if (path != nccl_path())
		amend_borrowed();
	trace("took layouts from %s", path);
}

size_t record_size(enum record record)
{
	return records[record].size;
}

void *member_address(const void *record, enum member member)
{
	return (char *)record + members[member].offset;
}

uint64_t member(const void *record, enum member member)
{
	const struct debuginfo_member *place = &members[member];
	unsigned int bits = place->bits ?: 8 * place->type.size;
	uint64_t value = 0;

	memcpy(&value, member_address(record, member), howmany(place->shift + bits, 8));
	return value >> place->shift & UINT64_MAX >> (64 - bits);
}
