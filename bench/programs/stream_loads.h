/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Put ahead of the driver's receive path, this makes it read the ring with stream loads and
 * non-temporal prefetches. The headers that follow are then skipped by their guards.
 */
#include <x86intrin.h>

#include "vecring/core/copy.h"

#if defined(VECRING_BUILD_AVX2)
static VECRING_INLINE void
stream_copy_out(uint8_t *frame, const uint8_t *lines, size_t len)
{
	for (size_t done = 0; done < vecring_padded(len); done += sizeof(vecring_vector))
		vecring_vector_store(frame + done,
				     _mm256_stream_load_si256((const void *)(lines + done)), false);
}

#define vecring_copy_out stream_copy_out
#define __builtin_prefetch(line, ...) __builtin_prefetch(line, 0, 0)
#include "vecring/core/reader.h"
#undef __builtin_prefetch
#endif
