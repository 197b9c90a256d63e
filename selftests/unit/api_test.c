// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include <math.h>
#include <sys/mman.h>

#include "libemu/trainemu.h"

#define MIB (1 << 20)

FIXTURE(api)
{
	struct trainemu_cluster *cluster;
};

FIXTURE_SETUP(api)
{
	self->cluster = trainemu_cluster_new();
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "link.rate", "1gbit"));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "link.framing", "none"));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "cluster.world", "8"));
}

FIXTURE_TEARDOWN(api)
{
	trainemu_cluster_free(self->cluster);
}

static int read_text(struct trainemu_cluster *cluster, const char *text)
{
	int fd = memfd_create("ini", 0), err;
	char path[64];

	dprintf(fd, "%s", text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	err = trainemu_cluster_read(cluster, path);
	close(fd);
	return err;
}

/* Whether an all-reduce takes as long as its bytes do at that rate, and @wait besides. */
static bool takes(struct trainemu_cluster *cluster, double bits_per_s, double wait)
{
	double seconds = 0, expected = 2.0 * 7 / 8 * 64 * MIB * 8 / bits_per_s + wait;

	return !trainemu_collective_time(cluster, "Gloo", "all_reduce", 64 * MIB, &seconds) &&
	       fabs(seconds / expected - 1) < 0.01;
}

static bool says(const struct trainemu_cluster *cluster, const char *text)
{
	return strstr(trainemu_cluster_error(cluster), text);
}

TEST_F(api, the_last_setting_wins_even_after_a_time_was_asked)
{
	EXPECT_TRUE(takes(self->cluster, 1e9, 0));
	ASSERT_EQ(0, read_text(self->cluster, "[link]\nrate = 500mbit\n[at 1s]\nrate = 1mbit\n"));
	EXPECT_TRUE(takes(self->cluster, 5e8, 0));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "peer.2-3.delay", "1s"));
	EXPECT_TRUE(takes(self->cluster, 5e8, 1));
}

TEST_F(api, a_failure_names_each_cause_and_changes_nothing)
{
	EXPECT_EQ(-EINVAL, read_text(self->cluster, "[link]\nrate = 1mbit\nlatncy = 0\nmtu = 1\n"));
	EXPECT_TRUE(says(self->cluster, ":3: unknown key \"latncy\""));
	EXPECT_TRUE(says(self->cluster, ":4: mtu"));
	EXPECT_EQ(-EINVAL, trainemu_cluster_set(self->cluster, "cluster.world", "1"));
	EXPECT_FALSE(says(self->cluster, "\n"));
	EXPECT_EQ(-EINVAL, trainemu_cluster_set(self->cluster, "rate", "1mbit"));
	EXPECT_TRUE(says(self->cluster, "expected SECTION.KEY"));
	EXPECT_EQ(-EINVAL, trainemu_cluster_read(self->cluster, "/no/such.ini"));
	EXPECT_TRUE(says(self->cluster, "No such file"));
	EXPECT_TRUE(takes(self->cluster, 1e9, 0));
	EXPECT_STREQ("", trainemu_cluster_error(self->cluster));
}

TEST_F(api, settings_must_fit_only_when_they_are_used)
{
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "cluster.ranks_per_node", "3"));
	EXPECT_FALSE(takes(self->cluster, 1e9, 0));
	EXPECT_TRUE(says(self->cluster, "does not divide"));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "cluster.ranks_per_node", "1"));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "plugin.path", "/no/such.so"));
	EXPECT_FALSE(takes(self->cluster, 1e9, 0));
	EXPECT_TRUE(says(self->cluster, "cannot load the plug-in"));
	ASSERT_EQ(0, trainemu_cluster_set(self->cluster, "plugin.path", ""));
	EXPECT_TRUE(takes(self->cluster, 1e9, 0));
}

TEST_F(api, wrong_operations_leave_the_time_alone)
{
	double seconds = -1;

	EXPECT_EQ(-EINVAL,
		  trainemu_collective_time(self->cluster, "mpi", "allreduce", 1, &seconds));
	EXPECT_TRUE(says(self->cluster, "expected gloo or nccl"));
	EXPECT_TRUE(says(self->cluster, "did you mean \"all_reduce\""));
	EXPECT_EQ(-E2BIG,
		  trainemu_collective_time(self->cluster, "nccl", "gather", UINT64_MAX, &seconds));
	EXPECT_TRUE(says(self->cluster, "too large"));
	EXPECT_TRUE(seconds == -1);
	EXPECT_EQ(0,
		  trainemu_collective_time(self->cluster, "nccl", "barrier", UINT64_MAX, &seconds));
	EXPECT_TRUE(seconds > 0 && seconds < 0.01);
}

TEST(what_is_missing_is_an_error)
{
	struct trainemu_cluster *cluster = trainemu_cluster_new();

	EXPECT_FALSE(takes(cluster, 1e9, 0));
	EXPECT_TRUE(says(cluster, "set cluster.world"));
	EXPECT_EQ(-EINVAL, trainemu_cluster_preset(cluster, NULL));
	EXPECT_EQ(-EINVAL, trainemu_collective_time(cluster, "gloo", "send", 1, NULL));
	EXPECT_TRUE(says(cluster, "NULL"));
	EXPECT_EQ(-EINVAL, trainemu_cluster_set(NULL, "link.mtu", "9000"));
	EXPECT_TRUE(says(NULL, "no cluster"));
	trainemu_cluster_free(cluster);
	trainemu_cluster_free(NULL);
}

TEST_HARNESS_MAIN
