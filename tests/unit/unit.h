/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Seeded, so that a failure repeats. */
static inline uint32_t
random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((*state >> 32) * limit >> 32);
}

/* FUZZ_SEED and FUZZ_SCALE make the fuzzing tests go elsewhere, and for longer. */
static inline uint64_t
setting(const char *name)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : 1;
}

#define fuzz_seed() setting("FUZZ_SEED")
#define fuzz_scale() setting("FUZZ_SCALE")

/* Byte "offset" of frame "number". Never 0, so that it differs from padding. */
static inline uint8_t
frame_byte(uint32_t number, uint32_t offset)
{
	return (number * 31 + offset * 7 + offset / 251) % 255 + 1;
}

int run_isa_tests(void);

#endif
