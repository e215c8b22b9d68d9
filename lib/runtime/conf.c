/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The configuration file. A key is a long option's name, or "eal". Each [port] section is one -i:
 * its "device" key names the port, and its other keys are device arguments.
 */
#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "origin.h"
#include "runtime.h"
#include "text_file.h"

#define MAX_LINE 4096

struct reader {
	const char *path;
	struct vn_settings *settings;
	const struct vn_app *app;
	bool eal_overridden;
	char *rest;
	unsigned int line;
	int result;
	void *section; /* what the keys fill, in one of the program's own sections */
	struct {
		unsigned int line; /* of its heading; 0 outside a port section */
		char device[MAX_LINE];
		char arguments[MAX_LINE];
	} port;
};

#define reject(reader, format, ...)                                                                \
	vn_bad_input("%s:%u: " format, (reader)->path, (reader)->line, ##__VA_ARGS__)

static int
end_section(struct reader *reader)
{
	const unsigned int line = reader->port.line;
	char text[2 * MAX_LINE];
	struct vn_value value;

	if (line == 0)
		return 0;
	if (reader->port.device[0] == '\0')
		return vn_bad_input("%s:%u: this port has no device: add a line such as "
				    "'device = vecring:DOMAIN/LINK'",
				    reader->path, line);
	snprintf(text, sizeof(text), "%s%s", reader->port.device, reader->port.arguments);
	if (!vn_option_try(vn_option_find(vn_common_options, "port"), reader->settings, text,
			   &value))
		return vn_bad_input("%s:%u: port '%.600s': %s", reader->path,
				    vn_origin_of_port_problem(value.problem) ?: line, text,
				    value.problem);
	vn_origin_name_port(reader->port.device);
	memset(&reader->port, 0, sizeof(reader->port));
	return 0;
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
	const struct vn_section *section = reader->app->section;
	const int skip = RTE_MIN(
		(int)(strlen(section->kind) + strspn(name + strlen(section->kind), " \t")), len);
	char text[MAX_LINE];
	struct vn_value value = {.text = text};

	snprintf(text, sizeof(text), "%.*s", len - skip, name + skip);
	reader->section = section->add(&value);
	return reader->section ? 0 : reject(reader, "[%.*s]: %s", len, name, value.problem);
}

/* inih reports keys only, so it can tell neither an empty section nor two of the same name. */
static int
begin_section(struct reader *reader, const char *heading)
{
	const struct vn_section *own = reader->app->section;
	const char *name = heading + 1 + strspn(heading + 1, " \t");
	int len = (int)strcspn(name, "]");
	int ret = end_section(reader);

	if (ret < 0)
		return ret;
	while (len > 0 && isspace((unsigned char)name[len - 1]))
		len--;
	reader->section = NULL;
	if (is_of_kind(name, "port"))
		reader->port.line = reader->line;
	else if (own && is_of_kind(name, own->kind))
		return begin_own_section(reader, name, len);
	else if (len != 6 || strncasecmp(name, "vecnet", len) != 0)
		return reject(reader, "unknown section [%.*s]: use [vecnet]%s%s%s or [port NAME]",
			      len, name, own ? ", [" : "", own ? own->kind : "",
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
	vn_log("%s:%u: ignoring '%.100s' after the heading: start a comment with #", reader->path,
	       reader->line, rest);
	return "";
}

static char *
next_line(char *buffer, int size, void *context)
{
	struct reader *reader = context;
	const char *line = reader->result == 0 ? strsep(&reader->rest, "\n") : NULL;

	if (!line)
		return NULL;
	reader->line++;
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
set_port_key(struct reader *reader, const char *key, const char *value)
{
	char *arguments = reader->port.arguments;
	size_t len = strlen(arguments);

	vn_origin_add_port_key(reader->line, key);
	if (strcmp(key, "device") == 0 && reader->port.device[0] != '\0')
		return reject(reader, "a second device: start a new [port NAME] section for it");
	if (strcmp(key, "device") == 0)
		snprintf(reader->port.device, MAX_LINE, "%s", value);
	else if ((size_t)snprintf(arguments + len, MAX_LINE - len, ",%s=%s", key, value) >=
		 MAX_LINE - len)
		return reject(reader, "this port's arguments are too long: use under 2 KiB");
	return 0;
}

static int
apply(const struct reader *reader, const struct vn_option *option, void *fields, const char *value)
{
	char where[PATH_MAX];

	snprintf(where, sizeof(where), "%s:%u: %s", reader->path, reader->line, option->name);
	vn_origin_add_option(reader->line, option);
	return vn_option_set(option, fields, value, where);
}

static int
set_option(struct reader *reader, char *key, const char *value)
{
	const struct vn_option *option;

	if (strcmp(key, "eal") == 0 && !reader->section) {
		if (!reader->eal_overridden)
			return add_eal_words(reader, value);
		vn_log("%s:%u: ignoring eal, since the command line has EAL arguments",
		       reader->path, reader->line);
		return 0;
	}
	for (char *at = key; (at = strpbrk(at, "_ ")); at++)
		*at = '-';

	if (reader->section) {
		option = vn_option_find(reader->app->section->options, key);
		return option ? apply(reader, option, reader->section, value)
			      : reject(reader,
				       "a %s has no key '%s': correct it, or move it under [vecnet]",
				       reader->app->section->kind, key);
	}
	option = vn_option_find(reader->app->options, key);
	if (option)
		return apply(reader, option, reader->app->state, value);
	option = vn_option_find(vn_common_options, key);
	if (!option || vn_option_is_early(option))
		return reject(reader,
			      "unknown key '%s': use 'eal', or the name of a long option "
			      "from --help without its dashes",
			      key);
	return apply(reader, option, reader->settings, value);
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
	reader->result = reader->port.line ? set_port_key(reader, key, value)
					   : set_option(reader, key, value);
	return reader->result == 0;
}

int
vn_conf_read(const char *path, struct vn_settings *settings, const struct vn_app *app)
{
	struct reader reader = {.path = path,
				.settings = settings,
				.app = app,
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
	if (reader.result < 0)
		return reader.result;
	if (ret != 0)
		return vn_bad_input(
			"%s:%d: cannot read this line: use 'key = value', a [section], or "
			"# for a comment",
			path, ret);
	return end_section(&reader);
}
