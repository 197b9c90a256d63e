// SPDX-License-Identifier: MIT
/* The code of the CUDA kernel, against references that share nothing with it. */
#include "kselftest_harness.h"

#include <math.h>
#include <sys/mman.h>

#include "shim/cuda/pass.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CODES 65536

static const struct small_format {
	enum number_format format;
	int width, fraction, bias;
	uint32_t last_number; /* the code of the largest */
	bool saturates;
} small_formats[] = {
	{ FLOAT8_E4M3, 1, 3, 7, 0x7e, true },
	{ FLOAT8_E5M2, 1, 2, 15, 0x7b, true },
	{ FLOAT16, 2, 10, 15, 0x7bff, false },
	{ BFLOAT16, 2, 7, 127, 0x7f7f, false },
};

static const uint32_t worlds[] = { 2, 3, 7, 257, 1000, 16384 };

/* One copy of it takes long enough to compile. */
__attribute__((noinline)) static void run_thread(struct fill fill, uint64_t thread,
						 uint64_t threads)
{
	fill_share(fill, thread, threads);
}

static void run(struct fill fill, uint64_t threads)
{
	for (uint64_t thread = 0; thread < threads; thread++)
		run_thread(fill, thread, threads);
}

static uint32_t sign_of(const struct small_format *small)
{
	return 1u << (8 * small->width - 1);
}

static double magnitude_of(const struct small_format *small, uint32_t code)
{
	int exponent = code >> small->fraction, one = 1 << small->fraction;

	return ldexp(code % one + (exponent ? one : 0),
		     (exponent ?: 1) - small->bias - small->fraction);
}

static double decode(const struct small_format *small, uint32_t code)
{
	uint32_t rest = code % sign_of(small);
	double value = magnitude_of(small, rest);

	if (rest > small->last_number)
		value = rest == small->last_number + 1 && rest < sign_of(small) - 1 ? INFINITY :
										      NAN;
	return code == rest ? value : -value;
}

/* By a search of all the format's numbers. */
static double nearest(const struct small_format *small, double value)
{
	uint32_t low = 0, high = small->last_number + !small->saturates;
	double excess;

	if (isnan(value))
		return value;
	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		*(magnitude_of(small, middle) <= fabs(value) ? &low : &high) = middle;
	}
	excess = fabs(value) - (magnitude_of(small, low) + magnitude_of(small, high)) / 2;
	return copysign(decode(small, excess > 0 || (!excess && low % 2) ? high : low), value);
}

static bool same(double a, double b)
{
	return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static double expected_of(const struct small_format *small, const struct fill *fill, uint32_t code)
{
	double x = decode(small, code);

	if (fill->kind == FILL_PRODUCT)
		return nearest(small, (float)pow(x, fill->ranks));
	if (fill->kind == FILL_SCALED_SUM)
		x = nearest(small, x * decode(small, fill->scalar));
	return nearest(small, x * fill->ranks);
}

/* Returns the first code whose result is wrong, or -1. */
static int try_every_code(const struct small_format *small, struct fill fill)
{
	static char memory[2 * CODES];
	uint32_t codes = 2 * sign_of(small);

	for (uint32_t code = 0; code < codes; code++)
		memcpy(memory + code * small->width, &code, small->width);
	fill.from = fill.to = memory;
	fill.period = fill.size = codes * small->width;
	fill.format = small->format;
	fill.width = small->width;
	run(fill, 3);
	for (uint32_t code = 0; code < codes; code++) {
		uint32_t result = 0;

		memcpy(&result, memory + code * small->width, small->width);
		if (!same(expected_of(small, &fill, code), decode(small, result)))
			return code;
	}
	return -1;
}

TEST(every_value_of_a_small_format_is_rounded_as_it_should_be)
{
	for (size_t i = 0; i < COUNT(small_formats) * COUNT(worlds); i++) {
		const struct small_format *small = &small_formats[i / COUNT(worlds)];
		struct fill fill = { .ranks = worlds[i % COUNT(worlds)] };

		/* A little over 1/8, so that some products are subnormal. */
		fill.scalar = ((small->bias - 3) << small->fraction) + 1;
		for (fill.kind = FILL_SUM; fill.kind <= FILL_PRODUCT; fill.kind++)
			ASSERT_EQ(-1, try_every_code(small, fill))
		TH_LOG("format %d, kind %d, %u ranks", small->format, fill.kind, fill.ranks);
	}
}

#define VALUES 37
#define RESULTS(type, format_, kind_, ranks_, values, scalar_)            \
	({                                                                \
		static type results[VALUES];                              \
                                                                          \
		run((struct fill){ .to = (char *)results,                 \
				   .from = (const char *)(values),        \
				   .size = sizeof(results),               \
				   .period = sizeof(results),             \
				   .scalar_at = (const char *)&(scalar_), \
				   .kind = (kind_),                       \
				   .format = (format_),                   \
				   .width = sizeof(type),                 \
				   .ranks = (ranks_) },                   \
		    2);                                                   \
		results;                                                  \
	})

/* The reference takes each rank's value in turn, in a wider type. */
#define TEST_AGAINST_EACH_RANK(name, type, wide, format, value, scale, agree)                      \
	TEST(name)                                                                                 \
	{                                                                                          \
		const type scalar = scale;                                                         \
		type in[VALUES];                                                                   \
                                                                                                   \
		for (int i = 0; i < VALUES; i++)                                                   \
			in[i] = value;                                                             \
		for (size_t n = 0; n < COUNT(worlds) * VALUES; n++) {                              \
			uint32_t ranks = worlds[n / VALUES], i = n % VALUES;                       \
			wide sum = 0, scaled = 0, product = 1;                                     \
                                                                                                   \
			for (uint32_t rank = 0; rank < ranks; rank++) {                            \
				sum += in[i];                                                      \
				scaled += (type)((wide)in[i] * scalar);                            \
				product *= in[i];                                                  \
			}                                                                          \
			ASSERT_TRUE(agree((type)sum,                                               \
					  RESULTS(type, format, FILL_SUM, ranks, in, scalar)[i])); \
			ASSERT_TRUE(agree((type)scaled, RESULTS(type, format, FILL_SCALED_SUM,     \
								ranks, in, scalar)[i]));           \
			ASSERT_TRUE(agree((type)product, RESULTS(type, format, FILL_PRODUCT,       \
								 ranks, in, scalar)[i]));          \
		}                                                                                  \
	}

static bool equal(uint64_t a, uint64_t b)
{
	return a == b;
}

static bool close_floats(float a, float b)
{
	return fabsf(a - b) <= 1.2e-7 * fabsf(a);
}

static bool close_doubles(double a, double b)
{
	return fabs(a - b) <= 2e-12 * fabs(a);
}

#define SCATTERED (i * 0x9e3779b97f4a7c15u >> 3)
#define NEAR_ONE ((i % 2 ? -1 : 1) * (1 + (i - 18) * 1.1e-4))

TEST_AGAINST_EACH_RANK(int8_wraps, int8_t, uint64_t, NOT_FLOATING, SCATTERED, -3, equal)
TEST_AGAINST_EACH_RANK(uint8_wraps, uint8_t, uint64_t, NOT_FLOATING, SCATTERED, 201, equal)
TEST_AGAINST_EACH_RANK(int32_wraps, int32_t, uint64_t, NOT_FLOATING, SCATTERED, -70001, equal)
TEST_AGAINST_EACH_RANK(uint32_wraps, uint32_t, uint64_t, NOT_FLOATING, SCATTERED, 70001, equal)
TEST_AGAINST_EACH_RANK(int64_wraps, int64_t, uint64_t, NOT_FLOATING, SCATTERED, -5e9, equal)
TEST_AGAINST_EACH_RANK(uint64_wraps, uint64_t, uint64_t, NOT_FLOATING, SCATTERED, 5e9, equal)
TEST_AGAINST_EACH_RANK(floats, float, long double, FLOAT32, NEAR_ONE, 0.3, close_floats)
TEST_AGAINST_EACH_RANK(doubles, double, long double, FLOAT64, NEAR_ONE, 0.3, close_doubles)

static bool copies_only_its_result(size_t to, size_t from, size_t size, size_t period,
				   uint64_t threads)
{
	_Alignas(CHUNK_BYTES) char out[160] = {};
	char *in = malloc(from + period);
	bool right = true;

	for (size_t i = 0; i < from + period; i++)
		in[i] = (char)(1 + i);
	run((struct fill){ out + to, in + from, size, period, .width = 1 }, threads);
	for (size_t i = 0; i < sizeof(out); i++)
		right &= out[i] == (i - to < size ? in[from + (i - to) % period] : 0);
	free(in);
	return right;
}

TEST(a_copy_is_cut_or_repeated_at_any_alignment_by_any_grid)
{
	static const size_t lengths[] = { 1, 3, 15, 16, 17, 20, 48, 101, 128 };

	for (size_t i = 0; i < CHUNK_BYTES * CHUNK_BYTES; i++)
		for (size_t j = 0; j < COUNT(lengths) * COUNT(lengths); j++)
			for (uint64_t threads = 1; threads < 12; threads += threads)
				ASSERT_TRUE(copies_only_its_result(i / CHUNK_BYTES, i % CHUNK_BYTES,
								   lengths[j / COUNT(lengths)],
								   lengths[j % COUNT(lengths)],
								   threads));
}

TEST(a_sum_in_place_needs_no_alignment)
{
	static const double sums[] = { 4, -10, 12, 4e300, 5 };

	for (size_t shift = 0; shift < CHUNK_BYTES; shift++) {
		double values[] = { 1, -2.5, 3, 1e300, 5 };
		_Alignas(CHUNK_BYTES) char memory[CHUNK_BYTES + sizeof(values)];
		char *start = memory + shift;

		memcpy(start, values, sizeof(values));
		run((struct fill){ start, start, 32, 32, .kind = FILL_SUM, FLOAT64, 8, 4 }, 2);
		memcpy(values, start, sizeof(values));
		for (size_t i = 0; i < COUNT(values); i++)
			ASSERT_TRUE(values[i] == sums[i]);
	}
}

TEST(a_gather_in_place_keeps_its_own_block)
{
	char text[] = "..........abcde....................";

	run((struct fill){ text, text + 10, 35, 5, .width = 1 }, 2);
	EXPECT_STREQ("abcdeabcdeabcdeabcdeabcdeabcdeabcde", text);
}

TEST(only_a_change_is_needed)
{
	char memory[8];

	EXPECT_FALSE(fill_is_needed(&(struct fill){ memory, memory, 8, 8, .kind = FILL_COPY }));
	EXPECT_FALSE(fill_is_needed(&(struct fill){ memory, memory, 0, 8, .kind = FILL_SUM }));
	EXPECT_TRUE(fill_is_needed(&(struct fill){ memory, memory, 8, 4, .kind = FILL_COPY }));
	EXPECT_TRUE(fill_is_needed(&(struct fill){ memory, memory + 4, 4, 4, .kind = FILL_COPY }));
	EXPECT_TRUE(fill_is_needed(&(struct fill){ memory, memory, 8, 8, .kind = FILL_SUM }));
}

/* One thread of a large grid touches a few pages only. */
TEST(offsets_go_beyond_32_bits)
{
	const uint64_t size = (uint64_t)9 << 30, threads = 1 << 26, thread = threads - 5;
	char *out = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	static const char in[] = "abcdefghijklmnopqrstuvw";

	ASSERT_NE(MAP_FAILED, out);
	run_thread((struct fill){ out, in, size, 23, .width = 1 }, thread, threads);
	for (uint64_t at = thread * CHUNK_BYTES; at < size; at += threads * CHUNK_BYTES)
		EXPECT_EQ(in[at % 23], out[at]);
	munmap(out, size);
}

static double noise_at(const char *noise, enum number_format format, size_t index)
{
	uint32_t code = 0;

	if (format == FLOAT32)
		return ((const float *)noise)[index];
	if (format == FLOAT64)
		return ((const double *)noise)[index];
	memcpy(&code, noise + index * number_width(format), number_width(format));
	return decode(&small_formats[format - FLOAT8_E4M3], code);
}

TEST(noise_is_finite_balanced_and_independent_of_the_grid)
{
	static _Alignas(CHUNK_BYTES) char noise[8 * CODES], again[8 + 8 * CODES];

	for (enum number_format format = FLOAT8_E4M3; format < NUMBER_FORMATS; format++) {
		struct fill fill = { noise, .kind = FILL_NOISE, format, number_width(format) };
		double sum = 0, squares = 0, neighbours = 0, last = 0;

		fill.size = CODES * fill.width;
		run(fill, 1);
		fill.to = again + 8;
		run(fill, 7);
		ASSERT_EQ(0, memcmp(noise, fill.to, fill.size));
		for (size_t i = 0; i < CODES; i++) {
			double value = noise_at(noise, format, i);

			ASSERT_TRUE(fabs(value) >= 1.0 / 16 && fabs(value) < 1);
			sum += value;
			squares += value * value;
			neighbours += value * last;
			last = value;
		}
		EXPECT_TRUE(fabs(sum) < CODES / 100.0 && fabs(neighbours) < squares / 50);
	}
}

TEST(the_noise_of_integers_is_zeros)
{
	int32_t values[] = { 1, 2, 3, 4, 5, 6 };

	run((struct fill){ (char *)values, .size = 20, .kind = FILL_NOISE, .width = 4 }, 1);
	EXPECT_EQ(0, memcmp(values, (int32_t[]){ 0, 0, 0, 0, 0, 6 }, sizeof(values)));
}

TEST_HARNESS_MAIN
