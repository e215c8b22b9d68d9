/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef VN_SCALE_H
#define VN_SCALE_H

#include <stdio.h>

struct vn_scaled {
	char text[16];
};

/* Such as "14.88M". */
static inline struct vn_scaled
vn_scale(double value)
{
	static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
	struct vn_scaled result;
	size_t unit = 0;

	for (; value >= 1000 && unit < sizeof(units) / sizeof(units[0]) - 1; unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f%s", unit ? 2 : 0, value, units[unit]);
	return result;
}

#endif
