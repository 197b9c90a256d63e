/* SPDX-License-Identifier: MIT */
/* Programs that start a job on other hosts. "trainemu run" and the shim both look for them. */
#ifndef SHIM_REMOTE_H
#define SHIM_REMOTE_H

#include <stdbool.h>
#include <string.h>

#define REMOTE_REFUSAL                                                                        \
	"%s would start processes on other hosts, and trainemu plays those itself. Leave it " \
	"out, as in: trainemu run --world 64 -- python train.py"

static inline const char *program_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* git, rsync and scp run ssh to move files, which a job may well do. */
static inline bool ssh_moves_files(char *const *argv)
{
	static const char *const signs[] = { "git-upload-", "git-receive-", "git-lfs-", "rsync",
					     "scp ",	    "sftp",	    "-G",	"-V" };

	for (argv++; *argv; argv++)
		for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++)
			if (!strncmp(*argv, signs[i], strlen(signs[i])))
				return true;
	return false;
}

static inline bool reaches_other_hosts(const char *path, char *const *argv)
{
	static const char *const launchers[] = {
		"srun",	 "sbatch", "salloc", "mpirun", "mpiexec", "orterun", "prterun",
		"jsrun", "aprun",  "qsub",   "bsub",   "pdsh",	  "clush",   "horovodrun",
	};
	const char *name = program_name(path);

	if (argv[1] && !argv[2] && !strcmp(argv[1], "--version"))
		return false;
	/* Debian's alternatives have names such as mpirun.openmpi. */
	for (size_t i = 0; i < sizeof(launchers) / sizeof(launchers[0]); i++) {
		size_t length = strlen(launchers[i]);

		if (!strncmp(name, launchers[i], length) &&
		    (!name[length] || (name[length] == '.' && !strncmp(name, "mpi", 3))))
			return true;
	}
	return !strcmp(name, "ssh") && !ssh_moves_files(argv);
}

#endif
