/* SPDX-License-Identifier: MIT */
/*
 * libemu: trainemu's model of a cluster, for your own programs. It gives the times that
 * "trainemu collective" prints, with no daemon, job or network.
 *
 *     struct trainemu_cluster *cluster = trainemu_cluster_new();
 *     double seconds;
 *
 *     if (trainemu_cluster_preset(cluster, "ethernet-100g") ||
 *         trainemu_cluster_set(cluster, "cluster.world", "64") ||
 *         trainemu_collective_time(cluster, "nccl", "all_reduce", 128 << 20, &seconds))
 *             fprintf(stderr, "%s\n", trainemu_cluster_error(cluster));
 *     trainemu_cluster_free(cluster);
 *
 * Build with the flags of "pkg-config --cflags --libs libemu".
 *
 * A function that returns int returns 0 or a negative errno, and leaves the cause for
 * trainemu_cluster_error(). One that fails changes no setting. A NULL argument is -EINVAL. The
 * library prints nothing, and never ends the process.
 *
 * One thread at a time may use a cluster. Clusters share nothing but a plug-in that both name.
 *
 * Within libemu.so.0, functions and accepted names are only ever added. The times themselves change
 * as the model improves.
 */
#ifndef LIBEMU_TRAINEMU_H
#define LIBEMU_TRAINEMU_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of the library that was loaded, such as "0.1.0". */
const char *trainemu_version(void);

struct trainemu_cluster;

/* A cluster with the defaults of trainemu.ini(5), which lack cluster.world. NULL without memory. */
struct trainemu_cluster *trainemu_cluster_new(void);

/* @cluster may be NULL. */
void trainemu_cluster_free(struct trainemu_cluster *cluster);

/*
 * These three lay settings over those that are there, so the last call wins. The command line's
 * precedence is presets, then files, then single settings. Each returns -EINVAL for what it cannot
 * read or accept, or -ENOMEM. Whether the settings fit each other is checked when they are used.
 */

/* An installed fabric, as for --fabric. It is looked for beside the library, in share/trainemu. */
int trainemu_cluster_preset(struct trainemu_cluster *cluster, const char *name);

/* An INI file, as for --config. */
int trainemu_cluster_read(struct trainemu_cluster *cluster, const char *path);

/* One setting, as for --set: "link.rate" and "10gbit", or "peer.8-15.delay" and "2ms". */
int trainemu_cluster_set(struct trainemu_cluster *cluster, const char *name, const char *value);

/*
 * Writes to *@seconds how long one operation of all ranks takes, until the last of them returns.
 * That includes the mean wait for stragglers. Of a timeline, only [at 0] counts. If the settings
 * name a plug-in, it is loaded and run in this process.
 *
 * @library:   "gloo" or "nccl", which chooses its algorithm and protocol as it would in a job
 * @operation: "all_reduce", "reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast",
 *             "gather", "scatter", "barrier", or "send", which goes to the next node
 * @bytes:     of the largest buffer at any rank, as nccl-tests counts; a barrier ignores it
 *
 * Returns 0, or:
 *   -EINVAL   for an unknown name, or settings that are incomplete or do not fit each other
 *   -E2BIG    for a size that would take too long to model
 *   -ENOTSUP  if the library cannot run the operation on this cluster
 *   -ERANGE   if a plug-in's answer is not a time
 *   -ENOMEM
 */
int trainemu_collective_time(struct trainemu_cluster *cluster, const char *library,
			     const char *operation, uint64_t bytes, double *seconds);

/*
 * Why the last call on @cluster failed, for a person: a line for each cause, with no newline after
 * the last. It is "" after a success, never NULL, and lasts until the next call on @cluster.
 */
const char *trainemu_cluster_error(const struct trainemu_cluster *cluster);

#ifdef __cplusplus
}
#endif

#endif
