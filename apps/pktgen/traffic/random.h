/* SPDX-License-Identifier: BSD-3-Clause */

/* Randomness with no state, so that a frame depends only on its number and the seed. */
#ifndef PKTGEN_RANDOM_H
#define PKTGEN_RANDOM_H

#include <stdint.h>

/* The output function of SplitMix64. */
static inline uint64_t
random_mix(uint64_t key, uint64_t number)
{
	uint64_t bits = key + (number + 1) * 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

/* The limit is 2^32 at most. */
static inline uint32_t
random_pick(uint64_t key, uint64_t number, uint64_t limit)
{
	return (random_mix(key, number) >> 32) * limit >> 32;
}

/* For each key, a shuffle of the numbers below a limit of 2 or more. Every step can be undone. */
static inline uint32_t
random_shuffle(uint64_t key, uint64_t number, uint64_t limit)
{
	const unsigned int bits = 64 - __builtin_clzll(limit - 1), half = (bits + 1) / 2;
	const uint64_t mask = (1ULL << bits) - 1;

	do {
		number = (number * 0x9e3779b1 + key) & mask;
		number = ((number ^ number >> half) * 0x85ebca6b + (key >> 32)) & mask;
		number ^= number >> half;
	} while (number >= limit);
	return number;
}

#endif
