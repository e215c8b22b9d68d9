/* SPDX-License-Identifier: BSD-3-Clause */

/* tcpdump expressions over Ethernet frames. libpcap compiles them to classic BPF and runs that. */
#ifndef VN_FILTER_H
#define VN_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vn_filter;

/* Returns NULL, with libpcap's reason in "error", if the expression is not valid. */
struct vn_filter *vn_filter_compile(const char *expression, char *error, size_t error_size);

/* A test past the "visible" bytes fails. Any number of threads may share a filter. */
bool vn_filter_match(const struct vn_filter *filter, const uint8_t *frame, uint32_t visible,
		     uint32_t len);

void vn_filter_free(struct vn_filter *filter);

#endif
