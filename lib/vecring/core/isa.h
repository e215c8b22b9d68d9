/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VECRING_ISA_H
#define VECRING_ISA_H

#include <stdbool.h>

enum vecring_isa {
	VECRING_ISA_AUTO,
	VECRING_ISA_SSE,
	VECRING_ISA_AVX2,
	VECRING_ISA_AVX512,
	VECRING_ISA_COUNT,
};

extern const char *const vecring_isa_names[VECRING_ISA_COUNT];

bool vecring_isa_supported(enum vecring_isa isa);

/* The widest that the CPU runs, up to max_bits. SSE is part of x86-64, so there is always one. */
enum vecring_isa vecring_isa_best(unsigned int max_bits);

#endif
