// SPDX-License-Identifier: MIT
#include "shim/nccl/topology.h"

#include <cpuid.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libemu/nccl/tuning.h"
#include "shim/client.h"
#include "shim/cuda/driver.h"
#include "shim/nccl/library.h"

#define SITE_DEFAULT "/var/run/nvidia-topologyd/virtualTopology.xml"

/* NULL if there is no such file. */
static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;

	if (file && getdelim(&text, &(size_t){ 0 }, '\0', file) < 0) {
		free(text);
		text = NULL;
	}
	if (file)
		fclose(file);
	return text;
}

/* Of the current GPU, or else the first. NCCL's name for an unknown one is -1. */
static long numa_node(void)
{
	char bus_id[32] = "", path[PATH_MAX], *text;
	int device;
	long node;

	if (CUDA_QUIETLY(cuCtxGetDevice, &device) &&
	    (CUDA_QUIETLY(cuInit, 0) || CUDA_QUIETLY(cuDeviceGet, &device, 0)))
		return -1;
	CUDA_QUIETLY(cuDeviceGetPCIBusId, bus_id, sizeof(bus_id), device);
	for (char *c = bus_id; *c; c++)
		*c = (char)tolower(*c);
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/numa_node", bus_id);
	text = read_text(path);
	node = text ? strtol(text, NULL, 10) : -1;
	free(text);
	return node;
}

static void write_nic(int fd)
{
	dprintf(fd, "<nic><net name=\"%s\" speed=\"%u\" latency=\"%u\"/></nic>", cluster.interface,
		emu_nccl_megabits(welcome.rate_bits_per_s),
		emu_nccl_microseconds(welcome.latency_ns));
}

/* NCCL would find these out itself only for the CPU that it finds the GPU on. */
static void write_cpu(int fd, long node)
{
	unsigned int name[3] = {}, signature = 0, unused;

	__get_cpuid(0, &unused, &name[0], &name[2], &name[1]);
	__get_cpuid(1, &signature, &unused, &unused, &unused);
	dprintf(fd,
		"<cpu numaid=\"%ld\" arch=\"x86_64\" vendor=\"%.12s\" familyid=\"%u\" modelid=\"%u\">",
		node, (const char *)name, (signature >> 8 & 0xf) + (signature >> 16 & 0xff0),
		(signature >> 4 & 0xf) + (signature >> 12 & 0xf0));
}

/* Where the GPU's CPU begins, or else the first. NULL if there is none with anything in it. */
static const char *inside_cpu(const char *xml, long node)
{
	const char *first = NULL;
	char id[32];

	snprintf(id, sizeof(id), "numaid=\"%ld\"", node);
	for (const char *tag = xml, *end; (tag = strstr(tag, "<cpu ")) && (end = strchr(tag, '>'));
	     tag = end) {
		if (end[-1] == '/')
			continue;
		if (memmem(tag, end - tag, id, strlen(id)))
			return end + 1;
		first = first ?: end + 1;
	}
	return first;
}

static void write_topology(int fd, const char *site)
{
	long node = numa_node();
	const char *place = site ? inside_cpu(site, node) : NULL;

	if (place) {
		dprintf(fd, "%.*s", (int)(place - site), site);
	} else {
		dprintf(fd, "<system version=\"1\">");
		write_cpu(fd, node);
	}
	write_nic(fd);
	dprintf(fd, "%s", place ?: "</cpu></system>\n");
}

const char *topology_file(void)
{
	char *site = read_text(getenv("NCCL_TOPO_FILE") ?: SITE_DEFAULT);
	int fd = memfd_create("trainemu-topology", MFD_CLOEXEC);
	static char path[64];

	if (fd < 0)
		unsupported("cannot make a topology file for NCCL: %m");
	write_topology(fd, site);
	free(site);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	return path;
}
