/* SPDX-License-Identifier: BSD-3-Clause */

/* Big-endian fields at any alignment. */
#ifndef VN_BYTES_H
#define VN_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint16_t
vn_get16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline void
vn_put16(uint8_t *at, uint16_t value)
{
	memcpy(at, &(uint16_t){htobe16(value)}, sizeof(value));
}

static inline uint32_t
vn_get32(const uint8_t *at)
{
	return (uint32_t)vn_get16(at) << 16 | vn_get16(at + 2);
}

static inline void
vn_put32(uint8_t *at, uint32_t value)
{
	memcpy(at, &(uint32_t){htobe32(value)}, sizeof(value));
}

#endif
