/* SPDX-License-Identifier: BSD-3-Clause */
#include "isa.h"

const char *const vecring_isa_names[VECRING_ISA_COUNT] = {"auto", "sse", "avx2", "avx512"};

bool
vecring_isa_supported(enum vecring_isa isa)
{
	/* The builtin also checks that the kernel saves the wider registers. */
	if (isa == VECRING_ISA_AVX512)
		return __builtin_cpu_supports("avx512f");
	if (isa == VECRING_ISA_AVX2)
		return __builtin_cpu_supports("avx2");
	return true;
}

enum vecring_isa
vecring_isa_best(unsigned int max_bits)
{
	if (max_bits >= 512 && vecring_isa_supported(VECRING_ISA_AVX512))
		return VECRING_ISA_AVX512;
	if (max_bits >= 256 && vecring_isa_supported(VECRING_ISA_AVX2))
		return VECRING_ISA_AVX2;
	return VECRING_ISA_SSE;
}
