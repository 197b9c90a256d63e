// SPDX-License-Identifier: MIT
/* Keeps what a public call has to say against its arguments. */
#include "libemu/api/api.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

FILE *emu_api_enter(struct trainemu_cluster *cluster)
{
	free(cluster->causes);
	cluster->causes = NULL;
	cluster->err = -ENOMEM;
	return open_memstream(&cluster->causes, &cluster->causes_size);
}

int emu_api_leave(struct trainemu_cluster *cluster, FILE *errors, int err)
{
	fclose(errors);
	if (cluster->causes && cluster->causes_size &&
	    cluster->causes[cluster->causes_size - 1] == '\n')
		cluster->causes[cluster->causes_size - 1] = '\0';
	cluster->err = err;
	return err;
}

int emu_api_refuse_null(struct trainemu_cluster *cluster)
{
	if (cluster) {
		free(cluster->causes);
		cluster->causes = strdup("an argument is NULL");
		cluster->err = -EINVAL;
	}
	return -EINVAL;
}

const char *trainemu_cluster_error(const struct trainemu_cluster *cluster)
{
	if (!cluster)
		return "there is no cluster";
	if (!cluster->err)
		return "";
	return cluster->causes && *cluster->causes ? cluster->causes : strerror(-cluster->err);
}
