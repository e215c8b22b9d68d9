/* SPDX-License-Identifier: BSD-3-Clause */

/* A container's port on the switch. */
#include "container.h"

enum status
tell_switch(const struct options *options, const char *command, const char *first,
	    const char *second, json_t **result)
{
	const char *words[] = {first, second};
	struct options request = *options;
	struct answer answer;
	enum status status;

	request.words = (char **)(void *)words;
	request.count = !!first + !!second;
	status = ask(&request, command, &answer);
	*result = status == DONE ? json_loads(answer.line, 0, NULL) : NULL;
	if (status == DONE && !*result)
		status = fail(options, FAILED, "the answer was cut short: see the program's log");
	else if (status == DONE)
		json_object_set_new(*result, "socket", json_string(answer.path));
	answer_close(&answer);
	return status;
}

json_t *
port_of(const json_t *list, const json_t *record)
{
	json_t *port;
	size_t i;

	json_array_foreach (json_object_get(list, "ports"), i, port)
		if (strcmp(text_at(port, "name"), text_at(record, "device")) == 0)
			return port;
	return NULL;
}

enum status
find_port(const struct options *options, const json_t *record, json_t **result)
{
	json_t *list;
	const enum status status = tell_switch(options, "port list", NULL, NULL, &list);

	*result = json_incref(port_of(list, record));
	json_decref(list);
	return status;
}

/* The keys of "port set" that lead from one set to another. */
static json_t *
difference(json_t *from, json_t *to)
{
	json_t *changes = json_object(), *value;
	const char *key;

	json_object_foreach (from, key, value) {
		char negation[128];

		snprintf(negation, sizeof(negation), "no-%s", key);
		if (!json_object_get(to, key))
			json_object_set_new(changes, negation, json_true());
	}
	json_object_foreach (to, key, value)
		if (!json_equal(value, json_object_get(from, key)))
			json_object_set(changes, key, value);
	return changes;
}

static enum status
refuse_to_remake(const struct options *options, const json_t *record, const char *what)
{
	return fail(
		options, BAD_INPUT,
		"%s cannot change in place: stop the container, and run 'vecnet-ctl container del %s' first",
		what, text_at(record, "name"));
}

static enum status
change_port(const struct options *options, const json_t *record, const json_t *old,
	    const json_t *port)
{
	json_t *now = json_copy(json_object_get(old, "keys")), *changes, *answer = NULL;
	enum status status = DONE;
	char *text;

	json_object_update(now, json_object_get(port, "keys"));
	changes = difference(now, json_object_get(record, "keys"));
	text = format_keys("", changes);
	if (json_object_size(changes) > 0)
		status = tell_switch(options, "port set", text_at(record, "device"), text, &answer);
	free(text);
	json_decref(answer);
	json_decref(changes);
	json_decref(now);
	return status;
}

static enum status
add_port(const struct options *options, const json_t *record)
{
	char *text = format_keys(text_at(record, "device"), json_object_get(record, "keys"));
	json_t *answer;
	const enum status status = tell_switch(options, "port add", text, NULL, &answer);

	json_decref(answer);
	free(text);
	return status;
}

enum status
apply_port(const struct options *options, const json_t *record, const json_t *old, bool *added)
{
	json_t *port = NULL;
	enum status status;

	if (old && is_kernel(old) != is_kernel(record))
		return refuse_to_remake(options, record, "the kind of its interface");
	if (old && strcmp(text_at(old, "directory"), text_at(record, "directory")) != 0)
		return refuse_to_remake(options, record, "who may use its link");
	/* With no record, a port of this name is another's, and adding it again says so. */
	status = old ? find_port(options, record, &port) : DONE;
	if (status == DONE)
		status = port ? change_port(options, record, old, port) : add_port(options, record);
	*added = status == DONE && !port;
	json_decref(port);
	return status;
}
