// SPDX-License-Identifier: MIT
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "kselftest_harness.h"

#include "daemon/nccl/layout_private.h"

#define EXPECT_SAYS(text) EXPECT_NE(NULL, strstr(self->why, text)) TH_LOG("it says: %s", self->why)

/* A file in memory, to stand for the library. */
FIXTURE(library)
{
	int fd;
	char path[32];
	struct nccl_layout layout;
	char why[EMU_WHY_MAX];
};

FIXTURE_SETUP(library)
{
	self->fd = memfd_create("libnccl", 0);
	ASSERT_GE(self->fd, 0);
	snprintf(self->path, sizeof(self->path), "/proc/self/fd/%d", self->fd);
}

FIXTURE_TEARDOWN(library)
{
	close(self->fd);
}

/* An ELF file whose only section holds the names of sections. */
static bool write_stripped(int fd)
{
	struct stripped {
		Elf64_Ehdr header;
		char names[8];
		Elf64_Shdr sections[2];
	} file = {
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				     EV_CURRENT },
			.e_type = ET_DYN,
			.e_shoff = offsetof(struct stripped, sections),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = 2,
			.e_shstrndx = 1,
		},
		.sections[1] = {
			.sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct stripped, names),
			.sh_size = sizeof(file.names),
		},
	};

	return write(fd, &file, sizeof(file)) == sizeof(file);
}

static bool write_half_of_this_program(int fd)
{
	int program = open("/proc/self/exe", O_RDONLY);
	struct stat status;
	bool written;

	if (program < 0)
		return false;
	written = !fstat(program, &status) && sendfile(fd, program, NULL, status.st_size / 2) > 0;
	close(program);
	return written;
}

TEST_F(library, read__stripped_goes_by_version)
{
	ASSERT_TRUE(write_stripped(self->fd));
	ASSERT_EQ(0, nccl_layout_read(self->path, 22809, &self->layout, self->why));
	EXPECT_EQ(2292, self->layout.graphs.size);
	EXPECT_EQ(0, self->layout.peer_info.gpu_uuid.size);
	ASSERT_EQ(0, nccl_layout_read(self->path, 23007, &self->layout, self->why));
	EXPECT_EQ(2320, self->layout.graphs.size);
	EXPECT_EQ(48, self->layout.peer_info.gpu_uuid.offset);
}

TEST_F(library, read__stripped_and_unknown)
{
	ASSERT_TRUE(write_stripped(self->fd));
	EXPECT_EQ(-ENOTSUP, nccl_layout_read(self->path, 22905, &self->layout, self->why));
	EXPECT_SAYS("NCCL 2.29.5 has no debug information");
	EXPECT_SAYS("pip install nvidia-nccl-cu13==2.29.7");
	EXPECT_EQ(-ENOTSUP, nccl_layout_read(self->path, 90100, &self->layout, self->why));
	EXPECT_SAYS("NCCL 9.1.0 has no debug information");
}

TEST_F(library, read__too_old)
{
	EXPECT_EQ(-ENOTSUP, nccl_layout_read(self->path, 22707, &self->layout, self->why));
	EXPECT_SAYS("NCCL 2.27.7 is too old");
	EXPECT_SAYS("pip install nvidia-nccl-cu13==2.28.3");
	EXPECT_EQ(-ENOTSUP, nccl_layout_read(self->path, 2708, &self->layout, self->why));
	EXPECT_SAYS("NCCL 2.7.8 is too old");
}

/* A library that describes itself is believed, since it may have been patched. */
TEST_F(library, read__dwarf_without_the_records)
{
	EXPECT_EQ(-ENOTSUP, nccl_layout_read("/proc/self/exe", 22809, &self->layout, self->why));
	EXPECT_SAYS("NCCL 2.28.9 has an unknown layout: ncclBootstrapHandle is missing");
}

TEST_F(library, read__not_a_library)
{
	EXPECT_EQ(-ENOEXEC, nccl_layout_read(self->path, 22809, &self->layout, self->why));
	ASSERT_GT(dprintf(self->fd, "%200s", "INPUT(libnccl.so.2)"), 0);
	EXPECT_EQ(-ENOEXEC, nccl_layout_read(self->path, 22809, &self->layout, self->why));
	EXPECT_EQ(-ENOEXEC, nccl_layout_read("/", 22809, &self->layout, self->why));
	EXPECT_EQ(-ENOENT, nccl_layout_read("/proc/self/none", 22809, &self->layout, self->why));
	EXPECT_SAYS("/proc/self/none: No such file");
}

TEST_F(library, read__cut_short)
{
	ASSERT_TRUE(write_half_of_this_program(self->fd));
	EXPECT_EQ(-ENOEXEC, nccl_layout_read(self->path, 22809, &self->layout, self->why));
	EXPECT_SAYS("not a whole ELF file");
}

TEST_F(library, check__passes_the_table)
{
	for (size_t i = 0; i < nccl_release_count; i++) {
		EXPECT_EQ(0, nccl_layout_check(nccl_releases[i].layout, self->why))
		TH_LOG("%d: %s", nccl_releases[i].version, self->why);
		if (i)
			EXPECT_LT(nccl_releases[i - 1].version, nccl_releases[i].version);
	}
}

TEST_F(library, check__names_the_fault)
{
	static const struct {
		size_t place;
		uint32_t value;
		const char *fault;
	} cases[] = {
#define AT(member) offsetof(struct nccl_layout, member)
		{ AT(peer_info.bus_id.offset), 113, "ncclPeerInfo.busId lies outside" },
		{ AT(peer_info.bus_id.offset), UINT32_MAX, "ncclPeerInfo.busId lies outside" },
		{ AT(peer_info.gpu_uuid.size), 8, "gpuUuid has 8 bytes, not 16" },
		{ AT(split.key.size), 0, "commSplitInfo has no key" },
		{ AT(unique_id.size), 129, "has 129 bytes, more than 128" },
		{ AT(graphs.nvls_heads.offset), 0, "no ranks from ringRecv" },
		{ AT(connect.size), 64, "does not fit in ncclConnect" },
		{ AT(proxy_sub.size), 520, "subs is no array" },
#undef AT
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		self->layout = *nccl_releases[0].layout;
		memcpy((char *)&self->layout + cases[i].place, &cases[i].value, sizeof(uint32_t));
		EXPECT_EQ(-1, nccl_layout_check(&self->layout, self->why));
		EXPECT_SAYS(cases[i].fault);
	}
}

TEST_HARNESS_MAIN
