/* SPDX-License-Identifier: BSD-3-Clause */

/* What turns one list of sections into another. A section that differs is removed, and added. */
#ifndef VN_DIFF_H
#define VN_DIFF_H

#include "section.h"

/* The sections are those of the two lists, in their order. */
struct vn_diff {
	struct vn_sections removed, added;
};

/* Locations make no difference. Free the result even if this fails. */
int vn_diff_make(struct vn_diff *diff, struct vn_sections before, struct vn_sections after);
void vn_diff_free(struct vn_diff *diff);

#endif
