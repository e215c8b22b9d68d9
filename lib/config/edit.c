/* SPDX-License-Identifier: BSD-3-Clause */
#include "edit.h"

#include <stdlib.h>
#include <string.h>

static bool
copy_entry(struct vn_section *section, const struct vn_entry *entry)
{
	struct vn_entry *copy = vn_section_add_entry(section, entry->location);

	if (!copy)
		return false;
	copy->from_heading = entry->from_heading;
	copy->word = strdup(entry->word);
	copy->key = strdup(entry->key);
	copy->value = entry->value ? strdup(entry->value) : NULL;
	return copy->word && copy->key && !copy->value == !entry->value;
}

struct vn_section *
vn_section_copy(const struct vn_section *section)
{
	struct vn_section *copy = vn_section_new(section->name, section->location);
	bool whole = copy && (copy->text = strdup(section->text)) &&
		     (copy->source = strdup(section->source));

	VN_FOREACH_ENTRY (entry, section)
		whole = whole && (entry->overridden || copy_entry(copy, entry));
	if (!whole) {
		vn_section_free(copy);
		return NULL;
	}
	copy->is_copy = true;
	return copy;
}

struct vn_section *
vn_section_replace(struct vn_section *section, const char *key, const char *value)
{
	char *words = NULL;

	for (unsigned int i = section ? section->count : 0; i-- > 0;)
		if (strcmp(section->entries[i].key, key) == 0)
			vn_section_remove_entry(section, &section->entries[i]);
	if (section && value &&
	    (asprintf(&words, "%s=%s", key, value) < 0 ||
	     !vn_section_add_words(section, words, (struct vn_location){0}))) {
		vn_section_free(section);
		section = NULL;
	}
	free(words);
	return section;
}

static bool
is_of(const struct vn_entry *entry, const char *key)
{
	return !entry->overridden && strcmp(entry->key, key) == 0;
}

static const struct vn_entry *
first_of(const struct vn_section *section, const char *key)
{
	VN_FOREACH_ENTRY (entry, section)
		if (is_of(entry, key))
			return entry;
	return NULL;
}

bool
vn_entry_leads(const struct vn_section *section, const struct vn_entry *entry)
{
	return first_of(section, entry->key) == entry;
}

static void
print_value(FILE *stream, const struct vn_section *section, const char *key)
{
	const char *separator = "";

	VN_FOREACH_ENTRY (entry, section) {
		if (is_of(entry, key)) {
			fprintf(stream, "%s%s", separator, entry->value ?: "yes");
			separator = ",";
		}
	}
}

char *
vn_section_value(const struct vn_section *section, const char *key)
{
	char *text = NULL;
	size_t len;
	FILE *stream = first_of(section, key) ? open_memstream(&text, &len) : NULL;

	if (!stream)
		return NULL;
	print_value(stream, section, key);
	fclose(stream);
	return text;
}

static void
print_keys(FILE *stream, const struct vn_section *section, bool expressions)
{
	VN_FOREACH_ENTRY (entry, section) {
		if (entry->option && vn_option_takes_rest(entry->option) == expressions &&
		    vn_entry_leads(section, entry)) {
			const bool bare = !entry->option->placeholder &&
					  strcmp(entry->value ?: "yes", "yes") == 0;

			fprintf(stream, bare ? ",%s" : ",%s=", entry->key);
			if (!bare)
				print_value(stream, section, entry->key);
		}
	}
}

char *
vn_section_text(const struct vn_section *section)
{
	char *text = NULL;
	size_t len;
	FILE *stream = open_memstream(&text, &len);

	if (!stream)
		return NULL;
	fputs(section->name, stream);
	VN_FOREACH_ENTRY (entry, section)
		if (!entry->option && !entry->overridden)
			fprintf(stream, ",%s", entry->word);
	print_keys(stream, section, false);
	print_keys(stream, section, true);
	fclose(stream);
	return text;
}
