// SPDX-License-Identifier: MIT
#include "selftests/fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

/* A number's first byte is the number itself, up to the first of these. */
enum {
	NEGATIVE = 0xe0,   /* -1 to -4 */
	NEAR_POWER = 0xe4, /* of two, less 2 to plus 1; the next byte has the power and the sign */
	WIDE = 0xe8,	   /* 1 to 8 bytes follow */
};

void fuzz_fail(const char *file, int line, const char *what)
{
	dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, what);
	abort();
}

FILE *fuzz_errors(void)
{
	static FILE *errors;

	if (!errors)
		errors = getenv("FUZZ_VERBOSE") ? stderr : fopen("/dev/null", "we");
	MUST(errors);
	return errors;
}

/* Some file systems write a file out when it is truncated to nothing. */
const char *fuzz_file(const char *name, struct bytes content)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	MUST(fd >= 0 && write(fd, content.data, content.length) == (ssize_t)content.length);
	MUST(!ftruncate(fd, (off_t)content.length) && !close(fd));
	return name;
}

int64_t take_number(struct reader *input)
{
	uint64_t first = read_number(input, 1), power, number;

	if (first < NEGATIVE)
		return (int64_t)first;
	if (first < NEAR_POWER)
		return NEGATIVE - 1 - (int64_t)first;
	if (first >= WIDE)
		return (int64_t)read_number(input, 1 + first % 8);
	power = read_number(input, 1);
	number = ((uint64_t)1 << power % 64) + first - NEAR_POWER - 2;
	return (int64_t)(power >= 192 ? -number : number);
}

void put_number(struct buffer *seed, int64_t number)
{
	size_t width = 1;

	while (width < sizeof(number) && (uint64_t)number >> 8 * width)
		width++;
	if (number < 0 || number >= NEGATIVE)
		buffer_put_number(seed, WIDE + width - 1, 1);
	buffer_put_number(seed, number, width);
}

void put_numbers(struct buffer *seed, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_number(seed, numbers[i]);
}

uint64_t take_below(struct reader *input, uint64_t count)
{
	return (uint64_t)take_number(input) % count;
}

struct bytes take_bytes(struct reader *input)
{
	uint64_t length = take_number(input);

	return read_bytes(input, length < input->rest.length ? length : input->rest.length);
}

void put_bytes(struct buffer *seed, const void *bytes, size_t length)
{
	put_number(seed, (int64_t)length);
	buffer_append(seed, bytes, length);
}

bool run_parser(const struct parser *parsers, size_t count, struct bytes input)
{
	struct reader reader = { .rest = input };
	const struct parser *parser = &parsers[read_number(&reader, 1) % count];
	struct buffer text = {};
	FILE *out = stdout;
	bool accepted;

	buffer_append(&text, reader.rest.data, reader.rest.length);
	buffer_append(&text, NULL, 1);
	stdout = fuzz_errors();
	accepted = parser->read(text.data, reader.rest.length);
	stdout = out;
	buffer_free(&text);
	return accepted;
}

void sow_parsers(const struct parser *parsers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < EMU_LENGTH(parsers->seeds) && parsers[i].seeds[k]; k++) {
			struct buffer seed = {};

			buffer_printf(&seed, "%c%s", (int)i, parsers[i].seeds[k]);
			fuzz_seed(&seed);
		}
	}
}

/* An input frees far less than this, and fresh pages would take most of the time. */
const char *__asan_default_options(void) /* NOLINT */
{
	return "quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1";
}
