// SPDX-License-Identifier: MIT
#include "daemon/nccl/layout_private.h"

#include <errno.h>
#include <string.h>

/* Before it, the profiler is told of only one of the sends that share a channel. */
#define OLDEST_VERSION 22803

struct version_text {
	char text[24];
};

/* Up to 2.8, the major number counted thousands. */
static struct version_text spell(int version)
{
	int major_unit = version < 10000 ? 1000 : 10000;
	struct version_text spelled;

	snprintf(spelled.text, sizeof(spelled.text), "%d.%d.%d", version / major_unit,
		 version % major_unit / 100, version % 100);
	return spelled;
}

/* The first that is no older, since a framework needs the functions that it was built against. */
static const struct nccl_release *nearest_release(int version)
{
	size_t i = 0;

	while (i + 1 < nccl_release_count && nccl_releases[i].version < version)
		i++;
	return &nccl_releases[i];
}

static int refuse(int version, const char *cause, char why[EMU_WHY_MAX])
{
	emu_refuse(why,
		   "NCCL %s %.130s; run: pip install nvidia-nccl-cu13==%s (-cu12 with CUDA 12)",
		   spell(version).text, cause, spell(nearest_release(version)->version).text);
	return -ENOTSUP;
}

static int look_up(int version, struct nccl_layout *layout, char why[EMU_WHY_MAX])
{
	const struct nccl_release *release = nearest_release(version);

	if (release->version != version)
		return refuse(version, "has no debug information, and its layout is not known",
			      why);
	*layout = *release->layout;
	return 0;
}

int nccl_layout_read(const char *path, int version, struct nccl_layout *layout,
		     char why[EMU_WHY_MAX])
{
	char fault[EMU_WHY_MAX], cause[EMU_WHY_MAX];
	struct debuginfo *info;
	int err;

	if (version < OLDEST_VERSION)
		return refuse(version, "is too old to report all its transfers", why);
	err = debuginfo_open(path, &info);
	if (err == -ENODATA)
		return look_up(version, layout, why);
	if (err) {
		emu_refuse(why, "cannot read NCCL from %.160s: %s", path,
			   err == -ENOEXEC ? "not a whole ELF file" : strerror(-err));
		return err;
	}
	err = nccl_layout_from_dwarf(info, layout, fault);
	debuginfo_close(info);
	if (!err)
		return 0;
	emu_refuse(cause, "has an unknown layout: %s", fault);
	return refuse(version, cause, why);
}
