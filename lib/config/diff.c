/* SPDX-License-Identifier: BSD-3-Clause */
#include "diff.h"

#include <stdlib.h>
#include <string.h>

static bool
are_equal(const struct vn_section *a, const struct vn_section *b)
{
	if (a == b)
		return true;
	if (a->count != b->count || strcmp(a->name, b->name) != 0)
		return false;
	for (unsigned int i = 0; i < a->count; i++) {
		const struct vn_entry *x = &a->entries[i], *y = &b->entries[i];

		if (strcmp(x->key, y->key) != 0 || !x->value != !y->value ||
		    (x->value && strcmp(x->value, y->value) != 0))
			return false;
	}
	return true;
}

/* Most changes touch one place, so this leaves next to nothing to search. */
static void
skip_common_ends(struct vn_sections *a, struct vn_sections *b)
{
	for (; a->count && b->count && are_equal(*a->section, *b->section);
	     a->count--, b->count--) {
		a->section++;
		b->section++;
	}
	for (;
	     a->count && b->count && are_equal(a->section[a->count - 1], b->section[b->count - 1]);
	     b->count--)
		a->count--;
}

int
vn_diff_make(struct vn_diff *diff, struct vn_sections before, struct vn_sections after)
{
	bool *kept, fits = true;

	*diff = (struct vn_diff){0};
	skip_common_ends(&before, &after);
	kept = calloc(before.count + 1, sizeof(*kept));
	if (!kept)
		return vn_no_memory();
	for (unsigned int i = 0; i < after.count; i++) {
		unsigned int old = 0;

		while (old < before.count &&
		       (kept[old] || !are_equal(before.section[old], after.section[i])))
			old++;
		if (old < before.count)
			kept[old] = true;
		else
			fits &= vn_sections_add(&diff->added, after.section[i]);
	}
	for (unsigned int old = 0; old < before.count; old++)
		if (!kept[old])
			fits &= vn_sections_add(&diff->removed, before.section[old]);
	free(kept);
	return fits ? 0 : vn_no_memory();
}

void
vn_diff_free(struct vn_diff *diff)
{
	free(diff->removed.section);
	free(diff->added.section);
}
