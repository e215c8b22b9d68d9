/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Seeded, so that a failure repeats. */
static inline uint32_t
random_below(uint64_t *state, uint32_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((*state >> 32) * limit >> 32);
}

/* Byte "offset" of frame "number". Never 0, so that it differs from padding. */
static inline uint8_t
frame_byte(uint32_t number, uint32_t offset)
{
	return (number * 31 + offset * 7 + offset / 251) % 255 + 1;
}

int run_isa_tests(void);

#endif
