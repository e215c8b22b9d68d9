/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef DOCTOR_CPUS_H
#define DOCTOR_CPUS_H

#include <stdbool.h>
#include <stdint.h>

/* The most that a kernel can be built for. A cpu_set_t stops at 1024. */
#define MAX_CPUS 8192

struct cpus {
	uint64_t word[MAX_CPUS / 64];
};

/* A value, so that several can be arguments of one call. */
struct cpus_text {
	char text[2048];
};

static inline bool
cpus_has(const struct cpus *cpus, unsigned int cpu)
{
	return cpus->word[cpu / 64] >> cpu % 64 & 1;
}

static inline void
cpus_add(struct cpus *cpus, unsigned int cpu)
{
	cpus->word[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* "0-3,8" and "ff,0000010f". Both leave the set empty if they fail. "N" stands for "last". */
bool cpus_parse_list(struct cpus *cpus, const char *text, unsigned int last);
bool cpus_parse_mask(struct cpus *cpus, const char *text);

struct cpus cpus_both(const struct cpus *one, const struct cpus *other);
struct cpus cpus_either(const struct cpus *one, const struct cpus *other);
struct cpus cpus_without(const struct cpus *one, const struct cpus *other);
bool cpus_any(const struct cpus *cpus);
bool cpus_meet(const struct cpus *one, const struct cpus *other);

/* As a list, or "none". */
struct cpus_text cpus_show(const struct cpus *cpus);

#endif
