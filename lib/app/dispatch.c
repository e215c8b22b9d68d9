/* SPDX-License-Identifier: BSD-3-Clause */
#include "dispatch.h"

#include <jansson.h>

#include "json.h"

#define TABLES 3

static int list_commands(const struct vn_request *request);

/* Returns NULL for a table that this program does not have. */
static const struct vn_command *
table_of(const struct vn_runtime *rt, unsigned int index)
{
	static const struct vn_command own[] = {{"commands", 0, 0, list_commands}, {0}};
	const struct vn_command *const tables[TABLES] = {own, vn_status_commands, rt->commands};

	return tables[index];
}

static int
list_commands(const struct vn_request *request)
{
	json_t *names = json_array();

	for (unsigned int i = 0; i < TABLES; i++)
		for (const struct vn_command *each = table_of(request->rt, i); each && each->name;
		     each++)
			json_array_append_new(names, json_string(each->name));
	return vn_answer(request, json_pack("{s:o}", "commands", names));
}

static const struct vn_command *
find(const struct vn_runtime *rt, const char *name)
{
	for (unsigned int i = 0; i < TABLES; i++)
		for (const struct vn_command *each = table_of(rt, i); each && each->name; each++)
			if (strcmp(each->name, name) == 0)
				return each;
	return NULL;
}

static int
dispatch(struct vn_request *request, const json_t *root)
{
	const char *name = json_string_value(json_object_get(root, "command"));
	const json_t *arguments = json_object_get(root, "arguments");
	const struct vn_runtime *rt = request->rt;
	const struct vn_command *command;

	if (!name || (arguments && !json_is_array(arguments)))
		return vn_bad_input("not a request: send an object with a \"command\", and a list "
				    "of \"arguments\"");
	command = find(rt, name);
	if (!command)
		return vn_bad_input("%s has no command '%.100s': 'vecnet-ctl --help' says which "
				    "programs have each",
				    rt->instance.name, name);
	if (json_array_size(arguments) < command->least ||
	    json_array_size(arguments) > command->most)
		return vn_bad_input("'%s' takes %u to %u arguments: see 'vecnet-ctl --help'", name,
				    command->least, command->most);
	for (; request->count < json_array_size(arguments); request->count++) {
		request->arguments[request->count] =
			json_string_value(json_array_get(arguments, request->count));
		if (!request->arguments[request->count])
			return vn_bad_input("an argument is not text: send strings");
	}
	if (vn_stopping())
		return vn_failure("%s is stopping", rt->instance.name);
	return command->run(request);
}

static char *
describe_error(int error, const char *key, char *log, size_t len)
{
	json_t *object;
	char *text;

	if (len > 0)
		log[len - 1] = '\0'; /* the last line's end */
	object = json_pack("{s:o, s:i, s:s}", "error", vn_json_text(log), "status",
			   vn_is_bad_input(error) ? 2 : 1, "code", vn_error_name(error));
	if (key[0] != '\0' && !strchr(key, ' ') && strcmp(key, VN_DRIVERS_KEYS) != 0)
		json_object_set_new(object, "key", vn_json_text(key));
	text = json_dumps(object, 0);
	json_decref(object);
	return text;
}

void
vn_dispatch(struct vn_runtime *rt, const char *text, struct vn_reply *reply)
{
	json_t *root = json_loads(text, 0, NULL);
	char *log = NULL;
	size_t log_len = 0;
	struct vn_request request = {.rt = rt,
				     .answer = open_memstream(&reply->text, &reply->len),
				     .log = open_memstream(&log, &log_len),
				     .logged = &log,
				     .sequel = &reply->sequel};
	FILE *logged = request.log;
	const char *key = "";
	int ret = -VN_FAILED;

	if (text[0] == '\0' && logged) {
		/* A client was only finding out whether the program runs: log nothing. */
		fputs("the request is empty\n", logged);
		ret = -VN_INVALID;
	} else if (request.answer && logged) {
		vn_log_copy_to(logged);
		vn_control_lock();
		ret = dispatch(&request, root);
		vn_control_unlock();
		vn_log_copy_to(NULL);
		key = vn_last_error()->keys;
	}
	reply->stream = request.answer;
	if (request.answer)
		fflush(request.answer);
	if (logged)
		fclose(logged);
	if (ret < 0) {
		vn_reply_free(reply);
		reply->text = log ? describe_error(ret, key, log, log_len) : NULL;
		reply->len = reply->text ? strlen(reply->text) : 0;
	}
	free(log);
	json_decref(root);
}

bool
vn_reply_next(struct vn_reply *reply)
{
	struct vn_sequel *sequel = reply->sequel;

	if (!sequel)
		return false;
	rewind(reply->stream);
	if (!sequel->write(sequel, reply->stream)) {
		sequel->free(sequel);
		reply->sequel = NULL;
	}
	return fflush(reply->stream) == 0;
}

void
vn_reply_free(struct vn_reply *reply)
{
	if (reply->stream)
		fclose(reply->stream);
	free(reply->text);
	if (reply->sequel)
		reply->sequel->free(reply->sequel);
	*reply = (struct vn_reply){0};
}
