/* SPDX-License-Identifier: BSD-3-Clause */

/* Changing a port's section by whole keys. A list's items all count as the list's key. */
#ifndef VN_EDIT_H
#define VN_EDIT_H

#include "section.h"

/* A copy that nothing has parsed, without its overridden entries; or NULL if memory runs out. */
struct vn_section *vn_section_copy(const struct vn_section *section);

/*
 * Put "KEY=VALUE" in the key's place, or with NULL only remove it. Returns the section, which may
 * be NULL. If memory runs out, it frees that and returns NULL.
 */
struct vn_section *vn_section_replace(struct vn_section *section, const char *key,
				      const char *value);

/*
 * The rest are for a section that has been parsed. They return text to free, or NULL if memory runs
 * out.
 */

/* A key's value, or its list with commas between. "yes" stands for none. NULL if it is not there.
 */
char *vn_section_value(const struct vn_section *section, const char *key);

/* The port as -i would take it: its device, that one's arguments, and then the keys. */
char *vn_section_text(const struct vn_section *section);

/* For a loop over the keys: whether this entry is the first that counts of its key. */
bool vn_entry_leads(const struct vn_section *section, const struct vn_entry *entry);

#endif
