/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies into and out of a ring, in whole lines.
 *
 * The vector width follows the compiler's flags. A file that includes this one is built once for
 * each instruction set, and names what it exports with VECRING_ISA_NAME(). "stream" is always a
 * constant at the call, so each kind of store gets its own loop.
 */
#ifndef VECRING_COPY_H
#define VECRING_COPY_H

#include <immintrin.h>
#include <stdbool.h>

#include "wire.h"

#define VECRING_INLINE inline __attribute__((always_inline))

#if defined(VECRING_BUILD_AVX512)
typedef __m512i vecring_vector;
#define VECRING_ISA_NAME(name) name##_avx512
#define VECRING_INTRINSIC(operation) _mm512_##operation##_si512
#elif defined(VECRING_BUILD_AVX2)
typedef __m256i vecring_vector;
#define VECRING_ISA_NAME(name) name##_avx2
#define VECRING_INTRINSIC(operation) _mm256_##operation##_si256
#else
typedef __m128i vecring_vector;
#define VECRING_ISA_NAME(name) name##_sse
#define VECRING_INTRINSIC(operation) _mm_##operation##_si128
#endif

static VECRING_INLINE vecring_vector
vecring_vector_load(const uint8_t *from)
{
	return VECRING_INTRINSIC(loadu)((const void *)from);
}

static VECRING_INLINE void
vecring_vector_store(uint8_t *to, vecring_vector value, bool stream)
{
	if (stream)
		VECRING_INTRINSIC(stream)((void *)to, value);
	else
		VECRING_INTRINSIC(storeu)((void *)to, value);
}

/* A length rounded up to whole lines. */
static VECRING_INLINE size_t
vecring_padded(size_t len)
{
	return (len + VECRING_LINE - 1) & ~(size_t)(VECRING_LINE - 1);
}

static VECRING_INLINE void
vecring_copy_line(uint8_t *to, const uint8_t *from, bool stream)
{
	for (size_t i = 0; i < VECRING_LINE; i += sizeof(vecring_vector))
		vecring_vector_store(to + i, vecring_vector_load(from + i), stream);
}

/* A line that has all ones in its first "len" bytes, and zeros after them. */
static VECRING_INLINE const uint8_t *
vecring_line_mask(size_t len)
{
	static const alignas(VECRING_LINE) int64_t window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};

	return (const uint8_t *)window + VECRING_LINE - len;
}

/* Copy 1 to 64 bytes and zero the rest of the line: what follows a frame is not the peer's. */
static VECRING_INLINE void
vecring_copy_last_line(uint8_t *to, const uint8_t *from, size_t len, bool stream)
{
	const uint8_t *keep = vecring_line_mask(len);

	for (size_t i = 0; i < VECRING_LINE; i += sizeof(vecring_vector))
		vecring_vector_store(to + i,
				     vecring_vector_load(from + i) & vecring_vector_load(keep + i),
				     stream);
}

/* Frame to ring. vecring_padded(len) bytes must be readable at "frame", and len is not 0. */
static VECRING_INLINE void
vecring_copy_in(uint8_t *lines, const uint8_t *frame, size_t len, bool stream)
{
	size_t done = 0;

	for (; len - done > VECRING_LINE; done += VECRING_LINE)
		vecring_copy_line(lines + done, frame + done, stream);
	vecring_copy_last_line(lines + done, frame + done, len - done, stream);
}

/* Ring to frame. vecring_padded(len) bytes must be writable at "frame", and len is not 0. */
static VECRING_INLINE void
vecring_copy_out(uint8_t *frame, const uint8_t *lines, size_t len)
{
	size_t done = 0;

	do {
		vecring_copy_line(frame + done, lines + done, false);
		done += VECRING_LINE;
	} while (done < len);
}

#endif
