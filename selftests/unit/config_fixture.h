/* SPDX-License-Identifier: MIT */
/* A fresh configuration for each test, and what it has complained about. */
#ifndef SELFTESTS_UNIT_CONFIG_FIXTURE_H
#define SELFTESTS_UNIT_CONFIG_FIXTURE_H

#include "kselftest_harness.h"

#include "libemu/config.h"

FIXTURE(config)
{
	struct emu_config config;
	char folder[32];
	FILE *errors;
	char *messages;
	size_t size;
};

/* Each test is a process of its own, so it may change its directory. */
FIXTURE_SETUP(config)
{
	strcpy(self->folder, "/tmp/config_test.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	ASSERT_EQ(0, chdir(self->folder));
	self->errors = open_memstream(&self->messages, &self->size);
	ASSERT_NE(NULL, self->errors);
	emu_config_init(&self->config);
}

FIXTURE_TEARDOWN(config)
{
	emu_config_free(&self->config);
	fclose(self->errors);
	free(self->messages);
	unlink("job.ini");
	rmdir(self->folder);
}

static inline int read_bytes(FIXTURE_DATA(config) * self, const char *bytes, size_t size)
{
	FILE *file = fopen("job.ini", "w");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
	return emu_config_read(&self->config, "job.ini", self->errors);
}

static inline int read_text(FIXTURE_DATA(config) * self, const char *text)
{
	return read_bytes(self, text, strlen(text));
}

static inline const char *messages(FIXTURE_DATA(config) * self)
{
	fflush(self->errors);
	return self->messages;
}

#endif
