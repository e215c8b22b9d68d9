/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding a port by what a user calls it. */
#include "port.h"

#include <stdlib.h>
#include <string.h>

/* From the weakest to the strongest. */
enum match {
	NO_MATCH,
	BY_LABEL,
	BY_NAME,
	BY_NUMBER,
};

static enum match
match(const struct vn_port_spec *spec, const char *text, int number)
{
	if (number >= 0 && spec->number == number)
		return BY_NUMBER;
	if (strcmp(text, spec->name) == 0 || strcmp(text, spec->identity) == 0 ||
	    (spec->type->has_name && spec->type->has_name(spec, text)))
		return BY_NAME;
	return spec->label && strcmp(text, spec->label) == 0 ? BY_LABEL : NO_MATCH;
}

/* Returns -1 unless the text is a number as it would be printed. */
static int
read_number(const char *text)
{
	const unsigned long number = strtoul(text, NULL, 10);
	char printed[24];

	snprintf(printed, sizeof(printed), "%lu", number);
	return number < VN_MAX_PORTS && strcmp(printed, text) == 0 ? (int)number : -1;
}

int
vn_specs_lookup(const struct vn_specs *specs, const char *text, unsigned int *index)
{
	const int number = read_number(text);
	const struct vn_port_spec *rival = NULL;
	enum match best = NO_MATCH;

	for (unsigned int i = 0; i < specs->count; i++) {
		const enum match found = match(specs->spec[i], text, number);

		if (found > best) {
			best = found;
			*index = i;
			rival = NULL;
		} else if (found == best && !rival) {
			rival = specs->spec[i];
		}
	}
	if (best == NO_MATCH)
		return vn_fail(
			VN_NOT_FOUND, NULL, "",
			"no port is '%s': use a port's number, its label, or its name up to the first comma",
			text);
	if (rival)
		return vn_bad_input("two ports are '%s': name one by its number, %d or %d", text,
				    specs->spec[*index]->number, rival->number);
	return 0;
}

void
vn_specs_of_ports(struct vn_specs *specs)
{
	specs->count = 0;
	VN_FOREACH_PORT (port)
		specs->spec[specs->count++] = port->spec;
}

int
vn_port_lookup(const char *text, struct vn_port **result)
{
	struct vn_specs specs;
	unsigned int index;
	int ret;

	vn_specs_of_ports(&specs);
	ret = vn_specs_lookup(&specs, text, &index);
	*result = ret == 0 ? specs.spec[index]->port : NULL;
	return ret;
}
