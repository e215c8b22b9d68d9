/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The text of a configuration, with the place of each value. A section is the program's own
 * options, one port, or one of the program's own kinds, such as a stream. Its values are parsed
 * into typed fields by tables of options, and it keeps what was written and where.
 */
#ifndef VN_SECTION_H
#define VN_SECTION_H

#include "option.h"

struct vn_entry {
	char *word;        /* of a port: as it was written between two commas */
	char *key, *value; /* the key is in lower case, with dashes; the value may be NULL */
	struct vn_location location;
	const struct vn_option *option; /* the one that has parsed it, or NULL */
	bool overridden;
	bool after_comma;  /* in one text with the entry before it */
	bool from_heading; /* a label, which may then be any text */
};

struct vn_section {
	char *name;                  /* a port's is its device */
	struct vn_location location; /* of that name */
	char *text;                  /* a port's, in full, for messages */
	char *source;                /* the option that gave that text, as it was typed */
	unsigned int count, capacity;
	struct vn_entry *entries;
	bool is_copy; /* so its warnings have been given */
	void *parsed; /* what a higher layer has made of it */
};

#define VN_FOREACH_ENTRY(entry, section)                                                           \
	for (struct vn_entry *entry = (section)->entries;                                          \
	     entry && entry < (section)->entries + (section)->count; entry++)

struct vn_sections {
	unsigned int count;
	struct vn_section **section;
};

/* These return NULL or false if memory runs out. */
struct vn_section *vn_section_new(const char *name, struct vn_location location);
bool vn_sections_add(struct vn_sections *list, struct vn_section *section);

/* From "DEVICE[,KEY[=VALUE]]...". */
struct vn_section *vn_section_of_port(const char *text, const char *source,
				      struct vn_location location);

/* Append "KEY[=VALUE][,KEY[=VALUE]]..." to a port. */
bool vn_section_add_words(struct vn_section *section, const char *text,
			  struct vn_location location);

/* Append an entry that has only its location. */
struct vn_entry *vn_section_add_entry(struct vn_section *section, struct vn_location location);

void vn_section_remove_entry(struct vn_section *section, struct vn_entry *entry);
void vn_section_free(struct vn_section *section);
void vn_sections_free(struct vn_sections *list);

/*
 * Parse a value into its option's field, and record it. "source" is the option as it was typed.
 * A value from a file that this one replaces gets a warning.
 */
int vn_section_set(struct vn_section *section, const struct vn_option *option, void *fields,
		   const char *text, const char *source, struct vn_location location);

/*
 * Likewise, for each of a port's keys that the table has and nothing has parsed yet. In such a
 * table, an option's help is the advice for someone who gives it a list, or NULL.
 */
int vn_section_parse(struct vn_section *section, const struct vn_option *table, void *fields);

/* The words that no table has parsed, with commas between. Returns false if they do not fit. */
bool vn_section_rest(const struct vn_section *section, char *text, size_t size);

/* One of those words, from 0, or NULL. */
const struct vn_entry *vn_section_rest_entry(const struct vn_section *section, int index);

/* For a driver that keeps the last of each key among those words: warn of the earlier ones. */
void vn_section_warn_of_repeats(struct vn_section *section,
				bool (*match)(const char *a, const char *b));

/* Raise the error of a port's entry, or with NULL of its device, after its file and line. */
__attribute__((format(printf, 3, 4))) int vn_section_reject(const struct vn_section *section,
							    const struct vn_entry *entry,
							    const char *format, ...);

/* As an error's keys: a driver has refused a port, and any of the words that it got may be why. */
#define VN_DRIVERS_KEYS "*"

/* Log the file's lines that hold any of these keys. Returns whether it has one that is named. */
bool vn_section_locate(const struct vn_section *section, const char *keys);

#endif
