/* SPDX-License-Identifier: BSD-3-Clause */
#include "section.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

struct vn_section *
vn_section_new(const char *name, struct vn_location location)
{
	struct vn_section *section = calloc(1, sizeof(*section));

	if (section)
		*section = (struct vn_section){.name = strdup(name), .location = location};
	if (section && section->name)
		return section;
	free(section);
	return NULL;
}

void
vn_section_remove_entry(struct vn_section *section, struct vn_entry *entry)
{
	free(entry->word);
	free(entry->key);
	free(entry->value);
	memmove(entry, entry + 1, (section->entries + --section->count - entry) * sizeof(*entry));
}

void
vn_section_free(struct vn_section *section)
{
	if (!section)
		return;
	while (section->count > 0)
		vn_section_remove_entry(section, &section->entries[section->count - 1]);
	free(section->entries);
	free(section->name);
	free(section->text);
	free(section->source);
	free(section);
}

void
vn_sections_free(struct vn_sections *list)
{
	while (list->count > 0)
		vn_section_free(list->section[--list->count]);
	free(list->section);
}

bool
vn_sections_add(struct vn_sections *list, struct vn_section *section)
{
	struct vn_section **longer = reallocarray(list->section, list->count + 1, sizeof(void *));

	if (!longer)
		return false;
	list->section = longer;
	list->section[list->count++] = section;
	return true;
}

static char *
copy_trimmed(const char *text, size_t len)
{
	for (; len > 0 && isblank((unsigned char)*text); len--)
		text++;
	while (len > 0 && isblank((unsigned char)text[len - 1]))
		len--;
	return strndup(text, len);
}

struct vn_entry *
vn_section_add_entry(struct vn_section *section, struct vn_location location)
{
	if (section->count == section->capacity) {
		const unsigned int capacity = 2 * section->capacity + 4;
		struct vn_entry *larger = reallocarray(section->entries, capacity, sizeof(*larger));

		if (!larger)
			return NULL;
		section->entries = larger;
		section->capacity = capacity;
	}
	section->entries[section->count] = (struct vn_entry){.location = location};
	return &section->entries[section->count++];
}

static bool
add_word(struct vn_section *section, const char *word, size_t len, struct vn_location location)
{
	struct vn_entry *entry = vn_section_add_entry(section, location);
	const char *equals = memchr(word, '=', len);

	if (!entry)
		return false;
	entry->word = strndup(word, len);
	entry->key = copy_trimmed(word, equals ? (size_t)(equals - word) : len);
	entry->value = equals ? copy_trimmed(equals + 1, word + len - equals - 1) : NULL;
	if (!entry->word || !entry->key || (equals && !entry->value))
		return false;
	vn_normalise_key(entry->key);
	return true;
}

bool
vn_section_add_words(struct vn_section *section, const char *text, struct vn_location location)
{
	const char *const start = text;
	char *longer;

	if (asprintf(&longer, "%s,%s", section->text, text) < 0)
		return false;
	free(section->text);
	section->text = longer;
	do {
		const size_t len = strcspn(text, ",");

		if (!add_word(section, text, len, location))
			return false;
		section->entries[section->count - 1].after_comma = text > start;
		text += len;
	} while (*text++ == ',');
	return true;
}

struct vn_section *
vn_section_of_port(const char *text, const char *source, struct vn_location location)
{
	struct vn_section *section = vn_section_new(text, location);
	const size_t len = strcspn(text, ",");

	if (!section)
		return NULL;
	section->name[len] = '\0';
	section->text = strdup(section->name);
	section->source = strdup(source);
	if (section->text && section->source &&
	    (text[len] == '\0' || vn_section_add_words(section, text + len + 1, location)))
		return section;
	vn_section_free(section);
	return NULL;
}

static void
override(struct vn_entry *old, const struct vn_entry *new)
{
	const struct vn_location at = old->location;

	old->overridden = true;
	if (!at.file || old->from_heading ||
	    (strcmp(old->key, new->key) == 0 && strcmp(old->value ?: "", new->value ?: "") == 0))
		return;
	if (new->location.file)
		vn_log("%s:%u: ignoring %s, since line %u sets it too", at.file, at.line, old->key,
		       new->location.line);
	else
		vn_log("%s:%u: ignoring %s, since the command line sets it too", at.file, at.line,
		       old->key);
}

/* Two options may share a field, as a switch and its negation do. */
static bool
set_same_field(const struct vn_option *a, const struct vn_option *b)
{
	return a == b || (a && a->parse == b->parse && a->offset == b->offset &&
			  (strncmp(a->name, "no-", 3) == 0 || strncmp(b->name, "no-", 3) == 0));
}

/* On failure, value->problem says why. */
static bool
parse_entry(struct vn_section *section, struct vn_entry *entry, void *fields,
	    struct vn_value *value)
{
	value->option = entry->option;
	value->field = (char *)fields + entry->option->offset;
	value->location = entry->location;
	if (!(entry->from_heading ? vn_parse_text : entry->option->parse)(value))
		return false;
	for (struct vn_entry *old = entry; !value->adds && old-- > section->entries;) {
		if (set_same_field(old->option, entry->option)) {
			override(old, entry);
			break;
		}
	}
	return true;
}

/* What starts a message: "a.conf:3: rate" for a file, or else the option as it was typed. */
static void
describe_source(char *text, size_t size, struct vn_location location, const char *source)
{
	if (location.file)
		snprintf(text, size, "%s:%u: %s ", location.file, location.line, source);
	else
		snprintf(text, size, source[0] ? "%s " : "%s", source);
}

int
vn_section_set(struct vn_section *section, const struct vn_option *option, void *fields,
	       const char *text, const char *source, struct vn_location location)
{
	struct vn_entry *entry = vn_section_add_entry(section, location);
	struct vn_value value = {.text = text, .source = source};
	char start[PATH_MAX];

	if (!entry || !(entry->key = strdup(option->name)) || !(entry->value = strdup(text)))
		return vn_no_memory();
	entry->option = option;
	if (parse_entry(section, entry, fields, &value))
		return 0;
	describe_source(start, sizeof(start), location, source);
	return vn_bad_option(option->name, "%s'%.600s': %s", start, text, value.problem);
}

int
vn_section_reject(const struct vn_section *section, const struct vn_entry *entry,
		  const char *format, ...)
{
	char start[PATH_MAX], problem[2 * VN_MAX_PROBLEM];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);
	describe_source(start, sizeof(start), entry ? entry->location : section->location,
			section->source);
	return vn_bad_key(section, entry ? entry->key : "", "%s'%.600s': %s", start, section->text,
			  problem);
}

/* A list's commas are also those between keys, so a number or an address is the last key's. */
static bool
is_list_item(const char *word)
{
	const size_t digits = strspn(word, "0123456789abcdefABCDEF");

	return isdigit((unsigned char)word[0]) || (digits <= 4 && word[digits] == ':') ||
	       (digits == 2 && strchr(":-", word[2]));
}

static bool
take_rest(struct vn_section *section, struct vn_entry *entry)
{
	while (entry + 1 < section->entries + section->count && entry[1].after_comma) {
		char *value;

		if (asprintf(&value, "%s,%s", entry->value ?: "", entry[1].word) < 0)
			return false;
		free(entry->value);
		entry->value = value;
		vn_section_remove_entry(section, entry + 1);
	}
	return true;
}

static bool
make_list_item(struct vn_entry *entry, const struct vn_option *list)
{
	free(entry->key);
	free(entry->value);
	entry->key = strdup(list->name);
	entry->value = copy_trimmed(entry->word, strlen(entry->word));
	return entry->key && entry->value;
}

int
vn_section_parse(struct vn_section *section, const struct vn_option *table, void *fields)
{
	const struct vn_option *option = NULL;
	bool takes_more = false;

	for (struct vn_entry *entry = section->entries; entry < section->entries + section->count;
	     entry++) {
		struct vn_value value = {0};

		if (entry->option) {
			option = NULL;
			continue;
		}
		if (!option || !is_list_item(entry->key))
			option = vn_option_find(table, entry->key);
		else if (!make_list_item(entry, option))
			return vn_no_memory();
		else if (!takes_more)
			return vn_section_reject(section, entry, "%s takes one value%s%s",
						 option->name, option->help ? ": " : "",
						 option->help ?: "");
		if (!option)
			continue;
		if (vn_option_takes_rest(option) && !take_rest(section, entry))
			return vn_no_memory();
		entry->option = option;
		value.text = entry->value ?: option->placeholder ? "" : "true";
		if (!parse_entry(section, entry, fields, &value))
			return entry->value
				       ? vn_section_reject(section, entry, "%s '%.40s': %s",
							   option->name, value.text, value.problem)
				       : vn_section_reject(section, entry,
							   "%s needs '=' and a value: %s",
							   option->name, value.problem);
		takes_more = value.adds;
	}
	return 0;
}

bool
vn_section_rest(const struct vn_section *section, char *text, size_t size)
{
	const char *separator = "";
	size_t len = 0;

	text[0] = '\0';
	for (unsigned int i = 0; i < section->count && len < size; i++) {
		if (section->entries[i].option)
			continue;
		len += snprintf(text + len, size - len, "%s%s", separator,
				section->entries[i].word);
		separator = ",";
	}
	return len < size;
}

const struct vn_entry *
vn_section_rest_entry(const struct vn_section *section, int index)
{
	for (unsigned int i = 0; i < section->count; i++)
		if (!section->entries[i].option && index-- == 0)
			return &section->entries[i];
	return NULL;
}

void
vn_section_warn_of_repeats(struct vn_section *section, bool (*match)(const char *a, const char *b))
{
	struct vn_entry *const end = section->entries + section->count;

	for (struct vn_entry *old = section->entries; old < end; old++)
		for (const struct vn_entry *new = old + 1;
		     new < end && !old->option && !old->overridden; new ++)
			if (match(old->key, new->key))
				override(old, new);
}

static bool
is_among(const char *key, const char *keys)
{
	for (size_t len; (len = strcspn(keys, " ")) > 0; keys += len + (keys[len] == ' '))
		if (strlen(key) == len && memcmp(key, keys, len) == 0)
			return true;
	return false;
}

bool
vn_section_locate(const struct vn_section *section, const char *keys)
{
	const bool drivers = section->text && strcmp(keys, VN_DRIVERS_KEYS) == 0;
	unsigned int last_line = drivers ? section->location.line : 0;
	bool found = false;

	for (unsigned int i = 0; i < section->count; i++) {
		const struct vn_entry *entry = &section->entries[i];

		if (entry->overridden ||
		    (drivers ? entry->option != NULL : !is_among(entry->key, keys)))
			continue;
		found = !drivers;
		if (entry->location.file && entry->location.line != last_line)
			vn_log("%s:%u: see the key '%s'", entry->location.file,
			       entry->location.line, entry->key);
		last_line = entry->location.line;
	}
	return found;
}
