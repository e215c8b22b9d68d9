/* SPDX-License-Identifier: BSD-3-Clause */
#include "origin.h"

#include <ctype.h>
#include <string.h>

#include "log.h"
#include "port_spec.h"

#define MAX_KEYS 1024 /* any more go unexplained */

static struct key {
	unsigned int line;
	const struct vn_option *option; /* NULL for a port's key */
	char name[32];
	char port[sizeof(((struct vn_port_spec *)0)->name)];
} keys[MAX_KEYS];
static unsigned int count, first_unnamed;

static void
add(unsigned int line, const struct vn_option *option, const char *name)
{
	if (count == MAX_KEYS)
		return;
	keys[count] = (struct key){.line = line, .option = option};
	snprintf(keys[count++].name, sizeof(keys[0].name), "%s", name);
}

void
vn_origin_add_option(unsigned int line, const struct vn_option *option)
{
	add(line, option, option->name);
	first_unnamed = count;
}

void
vn_origin_add_port_key(unsigned int line, const char *key)
{
	add(line, NULL, key);
}

void
vn_origin_name_port(const char *device)
{
	for (; first_unnamed < count; first_unnamed++)
		snprintf(keys[first_unnamed].port, sizeof(keys[0].port), "%.*s",
			 (int)strcspn(device, ","), device);
}

static bool
is_of_a_name(char c)
{
	return isalnum((unsigned char)c) || c == '-' || c == '_';
}

static const char *
find_word(const char *text, const char *word)
{
	for (const char *at = text; *at != '\0' && (at = strstr(at, word)); at++)
		if ((at == text || !is_of_a_name(at[-1])) && !is_of_a_name(at[strlen(word)]))
			return at;
	return NULL;
}

static bool
is_device(const struct key *key)
{
	return strcmp(key->name, "device") == 0;
}

unsigned int
vn_origin_of_port_problem(const char *message)
{
	const char *first = NULL;
	unsigned int line = 0;

	for (const struct key *key = keys + first_unnamed; key < keys + count; key++) {
		char dashed[sizeof(key->name)], *underscore;
		const char *at;

		/* A link's keys may be written either way, and its messages use dashes. */
		memcpy(dashed, key->name, sizeof(dashed));
		while ((underscore = strpbrk(dashed, "_ ")))
			*underscore = '-';
		at = find_word(message, key->name) ?: find_word(message, dashed);
		if (at ? !first || at <= first : !first && is_device(key)) {
			first = at;
			line = key->line;
		}
	}
	return line;
}

static bool
is_named(const struct key *key, const char *message)
{
	char word[sizeof(key->name) + 2];

	if (!key->option)
		return find_word(message, key->port) &&
		       (is_device(key) || find_word(message, key->name));
	snprintf(word, sizeof(word), "--%s", key->name);
	return find_word(message, word) ||
	       (key->option->letter &&
		find_word(message, (char[]){'-', key->option->letter, '\0'}));
}

void
vn_origin_explain(const char *path, const char *message)
{
	for (const struct key *key = keys; key < keys + count; key++)
		if (is_named(key, message))
			vn_log("%s:%u: see the key '%s'", path, key->line, key->name);
}
