// SPDX-License-Identifier: MIT
/* Keeps what a public call has to say against its arguments. */
#include "libemu/api/api.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

FILE *emu_api_enter(struct trainemu_cluster *cluster, bool has_arguments, int *err)
{
	FILE *errors;

	*err = -EINVAL;
	if (!cluster)
		return NULL;
	free(cluster->causes);
	cluster->causes = NULL;
	errors = open_memstream(&cluster->causes, &cluster->causes_size);
	if (!errors) {
		*err = cluster->err = -ENOMEM;
	} else if (!has_arguments) {
		fputs("an argument is NULL", errors);
		emu_api_leave(cluster, errors, *err);
		return NULL;
	}
	return errors;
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

const char *trainemu_cluster_error(const struct trainemu_cluster *cluster)
{
	if (!cluster)
		return "there is no cluster";
	if (!cluster->err)
		return "";
	return cluster->causes && *cluster->causes ? cluster->causes : strerror(-cluster->err);
}
