/* SPDX-License-Identifier: BSD-3-Clause */
#include "file.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "text_file.h"
#include "util/text.h"

#define MAX_LINE 4096

struct reader {
	struct vn_location at;
	struct vn_settings *settings;
	const struct vn_section_kind *kind; /* the program's own, or NULL */
	bool eal_overridden;
	char *rest;
	int result;

	/* In a section of the program's own kind: that, and what its keys fill. */
	struct vn_section *own;
	void *fields;

	/* In a [port] section: its keys so far, and the port once its device is named. */
	struct vn_section *port_keys, *port; /* the first has the heading's label for a name */
};

#define reject(reader, format, ...)                                                                \
	vn_bad_input("%s:%u: " format, (reader)->at.file, (reader)->at.line, ##__VA_ARGS__)

static bool
add_label(struct vn_section *port, const char *label, struct vn_location location)
{
	struct vn_entry *entry = vn_section_add_entry(port, location);
	struct vn_entry added;

	if (!entry)
		return false;
	*entry = added = (struct vn_entry){.word = strdup(label),
					   .key = strdup("label"),
					   .value = strdup(label),
					   .location = location,
					   .from_heading = true};
	/* It goes first, so that a label= anywhere in the section wins. */
	memmove(port->entries + 1, port->entries, (port->count - 1) * sizeof(added));
	port->entries[0] = added;
	return added.word && added.key && added.value;
}

/* The device's own arguments come first, wherever its line is. */
static int
finish_port(const struct reader *reader)
{
	const struct vn_section *keys = reader->port_keys;

	if (!reader->port)
		return vn_bad_input("%s:%u: this port has no device: add a line such as "
				    "'device = vecring:DOMAIN/LINK'",
				    keys->location.file, keys->location.line);
	VN_FOREACH_ENTRY (key, keys) {
		if (!vn_section_add_words(reader->port, key->word, key->location))
			return vn_no_memory();
		reader->port->entries[reader->port->count - 1].after_comma = key->after_comma;
	}
	if (keys->name[0] != '\0' && !add_label(reader->port, keys->name, keys->location))
		return vn_no_memory();
	return 0;
}

static int
end_section(struct reader *reader, int result)
{
	if (result == 0 && reader->port_keys)
		result = finish_port(reader);
	vn_section_free(reader->port_keys);
	reader->port_keys = reader->port = reader->own = NULL;
	return result;
}

static bool
is_of_kind(const char *name, const char *kind)
{
	return strncasecmp(name, kind, strlen(kind)) == 0 &&
	       !isalpha((unsigned char)name[strlen(kind)]);
}

static int
begin_own_section(struct reader *reader, const char *name, int len)
{
	const size_t kind_len = strlen(reader->kind->name);
	const int skip = RTE_MIN((int)(kind_len + strspn(name + kind_len, " \t")), len);
	char text[MAX_LINE];
	struct vn_value value = {.text = text};

	snprintf(text, sizeof(text), "%.*s", len - skip, name + skip);
	reader->own = vn_section_new(text, reader->at);
	if (!reader->own || !vn_sections_add(&reader->settings->others, reader->own)) {
		vn_section_free(reader->own);
		return vn_no_memory();
	}
	reader->fields = reader->kind->add(reader->settings->options, reader->own, &value);
	return reader->fields ? 0 : reject(reader, "[%.*s]: %s", len, name, value.problem);
}

/* "name" is what follows the heading's "port". */
static int
begin_port(struct reader *reader, const char *name, int len)
{
	const int skip =
		RTE_MIN((int)strspn(name, isblank((unsigned char)*name) ? " \t" : "-_.: \t"), len);
	char label[MAX_LINE];

	snprintf(label, sizeof(label), "%.*s", len - skip, name + skip);
	reader->port_keys = vn_section_new(label, reader->at);
	return reader->port_keys && (reader->port_keys->text = strdup("")) ? 0 : vn_no_memory();
}

/* inih reports keys only, so it can tell neither an empty section nor two of the same name. */
static int
begin_section(struct reader *reader, const char *heading)
{
	const struct vn_section_kind *own = reader->kind;
	const char *name = heading + 1 + strspn(heading + 1, " \t");
	int len = (int)strcspn(name, "]");
	int ret = end_section(reader, 0);

	if (ret < 0)
		return ret;
	while (len > 0 && isspace((unsigned char)name[len - 1]))
		len--;
	if (is_of_kind(name, "port"))
		return begin_port(reader, name + strlen("port"), len - (int)strlen("port"));
	if (own && is_of_kind(name, own->name))
		return begin_own_section(reader, name, len);
	if (len != 6 || strncasecmp(name, "vecnet", len) != 0)
		return reject(reader, "unknown section [%.*s]: use [vecnet]%s%s%s or [port NAME]",
			      len, name, own ? ", [" : "", own ? own->name : "",
			      own ? " NAME]" : "");
	return 0;
}

/* inih ignores what follows a heading, so it is given that in the heading's place. */
static const char *
after_heading(const struct reader *reader, const char *line)
{
	const char *rest = strchr(line, ']');

	if (!rest++)
		return line;
	rest += strspn(rest, " \t");
	if (strchr("#;", *rest) || (*rest != '[' && rest[strcspn(rest, "=#;")] == '='))
		return rest;
	vn_log("%s:%u: ignoring '%.100s' after the heading: start a comment with #",
	       reader->at.file, reader->at.line, rest);
	return "";
}

static char *
next_line(char *buffer, int size, void *context)
{
	struct reader *reader = context;
	const char *line = reader->result == 0 ? strsep(&reader->rest, "\n") : NULL;

	if (!line)
		return NULL;
	reader->at.line++;
	/* inih would take an indented line for more of the last value. */
	line += strspn(line, " \t");
	if (snprintf(buffer, size, "%s\n", line) >= size)
		reader->result =
			reject(reader, "the line is too long: use under %d bytes", size - 1);
	else if (line[0] == '[' && (reader->result = begin_section(reader, line)) == 0)
		snprintf(buffer, size, "%s\n", after_heading(reader, line));
	return reader->result == 0 ? buffer : NULL;
}

/* A comment starts at a space and # or ;. Quotes around the whole value keep those as text. */
static void
clean_value(char *value, const char *raw)
{
	const char *quote = raw[0] == '"' || raw[0] == '\'' ? strchr(raw + 1, raw[0]) : NULL;
	size_t len = 0;

	if (quote && strchr("#;", quote[1 + strspn(quote + 1, " \t")])) {
		snprintf(value, MAX_LINE, "%.*s", (int)(quote - raw - 1), raw + 1);
		return;
	}
	while (raw[len] != '\0' &&
	       !(strchr("#;", raw[len]) && (len == 0 || isspace((unsigned char)raw[len - 1]))))
		len++;
	while (len > 0 && isspace((unsigned char)raw[len - 1]))
		len--;
	snprintf(value, MAX_LINE, "%.*s", (int)len, raw);
}

/* Split at spaces outside quotes, as a shell would, and expand nothing. */
static int
add_eal_words(struct reader *reader, const char *text)
{
	reader->settings->has_eal = true;
	while (*(text += strspn(text, " \t")) != '\0') {
		char word[MAX_LINE], quote = '\0';
		size_t len = 0;

		for (; *text != '\0' && (quote || !isblank((unsigned char)*text)); text++) {
			if (quote ? *text == quote : *text == '"' || *text == '\'')
				quote ^= *text;
			else
				word[len++] = *text;
		}
		if (quote)
			return reject(reader, "eal: a %c is not closed: add the second one", quote);
		if ((len != 2 || memcmp(word, "--", 2) != 0) &&
		    !vn_words_add(&reader->settings->eal, word, len))
			return reject(reader, "too many EAL arguments: use under %d", VN_MAX_WORDS);
	}
	return 0;
}

static int
set_common(const struct reader *reader, const struct vn_option *option, const char *value)
{
	return vn_section_set(&reader->settings->main, option, reader->settings, value,
			      option->name, reader->at);
}

static int
set_device(struct reader *reader, const char *value)
{
	const struct vn_sections *ports = &reader->settings->ports;
	int ret;

	if (reader->port)
		return reject(reader, "a second device: start a new [port NAME] section for it");
	if (value[0] == '\0')
		return 0;
	ret = set_common(reader, vn_option_find(vn_common_options, "port"), value);
	if (ret == 0)
		reader->port = ports->section[ports->count - 1];
	return ret;
}

static int
set_port_key(struct reader *reader, const char *key, const char *value)
{
	char words[2 * MAX_LINE];

	if (strcmp(key, "device") == 0)
		return set_device(reader, value);
	if (snprintf(words, sizeof(words), "%s=%s", key, value) + strlen(reader->port_keys->text) >=
	    VN_MAX_PORT_TEXT)
		return reject(reader, "this port's keys are too long: use under %d bytes",
			      VN_MAX_PORT_TEXT);
	return vn_section_add_words(reader->port_keys, words, reader->at) ? 0 : vn_no_memory();
}

static int
set_option(struct reader *reader, char *key, const char *value)
{
	struct vn_settings *settings = reader->settings;
	const struct vn_option *option;

	if (strcmp(key, "eal") == 0 && !reader->own) {
		if (!reader->eal_overridden)
			return add_eal_words(reader, value);
		vn_log("%s:%u: ignoring eal, since the command line has EAL arguments",
		       reader->at.file, reader->at.line);
		return 0;
	}
	vn_normalise_key(key);
	if (reader->own) {
		option = vn_option_find(reader->kind->options, key);
		if (!option)
			return reject(reader,
				      "a %s has no key '%s': correct it, or move it under [vecnet]",
				      reader->kind->name, key);
		return vn_section_set(reader->own, option, reader->fields, value, key, reader->at);
	}
	option = vn_option_find(settings->schema->options, key);
	if (option)
		return vn_section_set(&settings->main, option, settings->options, value, key,
				      reader->at);
	option = vn_option_find(vn_common_options, key);
	if (!option || vn_option_is_early(option))
		return reject(reader,
			      "unknown key '%s': use 'eal', or the name of a long option "
			      "from --help without its dashes",
			      key);
	return set_common(reader, option, value);
}

static int
handle_key(void *context, const char *section __rte_unused, const char *name, const char *raw)
{
	struct reader *reader = context;
	char key[128], value[MAX_LINE];

	snprintf(key, sizeof(key), "%s", name);
	for (char *at = key; *at != '\0'; at++)
		*at = (char)tolower((unsigned char)*at);
	clean_value(value, raw);
	reader->result = reader->port_keys ? set_port_key(reader, key, value)
					   : set_option(reader, key, value);
	return reader->result == 0;
}

int
vn_config_file_read(struct vn_settings *settings, const char *path)
{
	struct reader reader = {.at.file = path,
				.settings = settings,
				.kind = settings->schema->section,
				.eal_overridden = settings->has_eal};
	char *text;
	int ret = vn_text_file_read(path, &text);

	if (ret < 0)
		return ret;
#ifdef HAVE_INI_SETTINGS
	ini_max_line = MAX_LINE;
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
#endif
	reader.rest = text;
	ret = ini_parse_stream(next_line, &reader, handle_key, &reader);
	free(text);
	if (reader.result == 0 && ret != 0)
		reader.result = vn_bad_input("%s:%d: cannot read this line: use 'key = value', a "
					     "[section], or # for a comment",
					     path, ret);
	return end_section(&reader, reader.result);
}
