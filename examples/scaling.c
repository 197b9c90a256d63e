// SPDX-License-Identifier: MIT
/*
 * With libemu: how long NCCL takes to sum 128 MiB on a fabric, as the cluster grows.
 *
 *     cc -o scaling scaling.c $(pkg-config --cflags --libs libemu)
 *     ./scaling ethernet-100g
 */
#include <stdio.h>

#include <libemu/trainemu.h>

static int print_time(struct trainemu_cluster *cluster, const char *world)
{
	double seconds;

	if (trainemu_cluster_set(cluster, "cluster.world", world) ||
	    trainemu_collective_time(cluster, "nccl", "all_reduce", 128 << 20, &seconds))
		return -1;
	printf("%5s ranks  %.6f s\n", world, seconds);
	return 0;
}

int main(int argc, char **argv)
{
	struct trainemu_cluster *cluster = trainemu_cluster_new();
	int failed = trainemu_cluster_preset(cluster, argc > 1 ? argv[1] : "ethernet-100g") ||
		     print_time(cluster, "8") || print_time(cluster, "64") ||
		     print_time(cluster, "512");

	if (failed)
		fprintf(stderr, "%s\n", trainemu_cluster_error(cluster));
	trainemu_cluster_free(cluster);
	return failed;
}
