// SPDX-License-Identifier: MIT
/*
 * A libnccl of the version in IMPOSTOR_VERSION that checks in with nonsense, and a program that
 * calls it. Built as one, they are a job whose NCCL is linked statically.
 */
#include <netinet/in.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

struct unique_id {
	uint64_t magic;
	struct sockaddr_in root;
	char rest[104];
};

int ncclGetVersion(int *version);
int ncclCommInitRank(void **comm, int ranks, struct unique_id id, int rank);

#ifndef PROGRAM
int ncclGetVersion(int *version)
{
	*version = (int)strtol(getenv("IMPOSTOR_VERSION") ?: "0", NULL, 10);
	return 0;
}

int ncclCommInitRank(void **comm, int ranks, struct unique_id id, int rank)
{
	const struct {
		uint64_t magic;
		uint32_t type, length;
		int ranks, rank;
	} check_in = { id.magic, 1, 8, ranks, rank };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	*comm = getenv("NCCL_SOCKET_FAMILY");
	if (connect(fd, (struct sockaddr *)&id.root, sizeof(id.root)) ||
	    write(fd, &check_in, sizeof(check_in)) < 0)
		return 1;
	return (int)sleep(100);
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv)
{
	void *comm;

	return argc < 2 ||
	       ncclCommInitRank(&comm, (int)strtol(argv[1], NULL, 10), (struct unique_id){}, 0);
}
#endif
