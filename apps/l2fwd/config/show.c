/* SPDX-License-Identifier: BSD-3-Clause */
#include "show.h"

#include <ctype.h>

#include "config/edit.h"

/* A long list takes several lines, since a line has a limit. */
#define LIST_WIDTH 80

bool
is_start_option(const struct vn_entry *entry)
{
	return !entry->overridden && !vn_option_is_early(entry->option) &&
	       strcmp(entry->key, "port") != 0 && strcmp(entry->key, "port-options") != 0;
}

/* In quotes if the file's reader would take a part of it for a comment, or drop its blanks. */
static void
print_line(FILE *out, const char *key, const char *value)
{
	const size_t len = strlen(value);
	const bool plain = !strpbrk(value, "#;") && !strchr("\"' \t", value[0]) &&
			   !isblank((unsigned char)value[len - 1]);
	const char *quote = plain ? "" : strchr(value, '"') ? "'" : "\"";

	fprintf(out, "%s = %s", key, quote);
	for (; *value != '\0'; value++)
		fputc(*value == '\n' || *value == '\r' ? ' ' : *value, out);
	fprintf(out, "%s\n", quote);
}

static void
print_eal(FILE *out, const struct vn_words *eal)
{
	int len = 0;

	fputs("eal =", out);
	for (int i = 0; i < eal->count; i++) {
		const char *word = eal->word[i];
		const char *quote = word[0] && !strpbrk(word, " \t\"'") && !strchr("#;", word[0])
					    ? ""
				    : strchr(word, '"') ? "'"
							: "\"";

		/* A line that is all in quotes would lose them. */
		if (len > LIST_WIDTH && word[0] == '-')
			len = fprintf(out, "\neal =");
		len += fprintf(out, " %s%s%s", quote, word, quote);
	}
	fputs(eal->count > 0 ? "\n" : " --\n", out);
}

static void
print_key(FILE *out, const struct vn_section *section, const struct vn_entry *entry)
{
	char *value = vn_section_value(section, entry->key);

	for (char *rest = value, *comma; rest; rest = comma ? comma + 1 : NULL) {
		const bool splits = strlen(rest) > LIST_WIDTH &&
				    strcmp(entry->option->placeholder ?: "", "LIST") == 0;

		comma = splits ? strchr(rest + LIST_WIDTH, ',') : NULL;
		if (comma)
			*comma = '\0';
		print_line(out, entry->key, rest);
	}
	free(value);
}

/* A file may not name a port that is not there, and the port carries nothing without it. */
static struct vn_section *
without_loose_wire(FILE *out, const struct vn_port_spec *spec)
{
	struct vn_section *section = vn_section_copy(spec->section);
	const char *other = spec_keys(spec)->xconnect;

	if (!other || vn_port_of_identity(other))
		return section;
	fprintf(out, "# Disabled in place of xconnect=%s, which has been deleted.\n", other);
	return vn_section_replace(vn_section_replace(section, "xconnect", NULL), "disabled", "yes");
}

static void
print_port(FILE *out, const struct vn_port_spec *spec)
{
	const struct vn_section *section = spec->section;
	char text[VN_MAX_PORT_NAME + VN_MAX_PORT_ARGUMENTS];
	const int len = snprintf(text, sizeof(text), "%s,", section->name);

	vn_section_rest(section, text + len, sizeof(text) - len);
	if (text[len] == '\0')
		text[len - 1] = '\0';
	fprintf(out, "[port%s%s]\n", spec->label ? " " : "", spec->label ?: "");
	print_line(out, "device", text);
	VN_FOREACH_ENTRY (entry, section)
		if (entry->option && entry->option != vn_common_port_keys &&
		    vn_entry_leads(section, entry))
			print_key(out, section, entry);
}

/* The EAL's ports and the kernel's have no section. */
static bool
is_implied(const struct vn_port_spec *spec)
{
	return spec->found || spec->type->traits.local;
}

static void
print_ports(FILE *out, bool implied)
{
	VN_FOREACH_PORT (port) {
		struct vn_port_spec *spec;

		if (port->send_only || is_implied(port->spec) != implied)
			continue;
		fputs(implied ? "" : "\n", out);
		if (model_respecify(&spec, port->spec, without_loose_wire(out, port->spec)) < 0)
			continue;
		if (!implied)
			print_port(out, spec);
		else if (spec->section->count > 0)
			print_line(out, "port-options", spec->section->text);
		vn_port_spec_free(spec);
	}
}

void
show_configuration(FILE *out, const struct vn_settings *settings, const struct vn_specs *configured)
{
	fputs("# This has the command line's options too, so give it to --conf with no others.\n",
	      out);
	if (settings->has_eal)
		print_eal(out, &settings->eal);
	VN_FOREACH_ENTRY (entry, &settings->main)
		if (is_start_option(entry))
			print_line(out, entry->key, entry->value);
	FOREACH_SPEC (spec, configured)
		if (spec->found && !vn_port_of_identity(spec->identity))
			fprintf(out, "# %s has been deleted: take it out of the EAL's arguments.\n",
				spec->name);
	print_ports(out, true);
	print_ports(out, false);
}
