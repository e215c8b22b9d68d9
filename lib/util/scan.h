/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading numbers and lists out of users' text. */
#ifndef VN_SCAN_H
#define VN_SCAN_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* One that does not fit becomes empty, which no parser takes. */
void vn_copy_without_spaces(char *copy, size_t size, const char *text);

/* A decimal number such as 14.88 or 1e6, with no sign. Returns what follows it, or NULL. */
const char *vn_scan_decimal(const char *text, double *number);

/*
 * Read one tuple of a list such as "(0,1),(2,3)", and move on to the next or the end. Returns how
 * many numbers it has, or 0 if it is malformed or has more than "size".
 */
unsigned int vn_scan_tuple(const char **text, unsigned long *numbers, unsigned int size);

struct vn_prefix {
	int family; /* AF_INET or AF_INET6 */
	unsigned int len;
	unsigned char bytes[16];
};

/* An IP address, with "/LENGTH" or for itself alone. The bits past the length are kept. */
bool vn_scan_prefix(const char *text, struct vn_prefix *prefix);

static inline bool
vn_prefix_has(const struct vn_prefix *prefix, int family, const unsigned char *address)
{
	const unsigned int whole = prefix->len / 8, rest = prefix->len % 8;

	return prefix->family == family && memcmp(address, prefix->bytes, whole) == 0 &&
	       (rest == 0 || (address[whole] ^ prefix->bytes[whole]) >> (8 - rest) == 0);
}

/* A list such as "2,4-7". */
bool vn_scan_cpus(const char *text, cpu_set_t *cpus);

#endif
