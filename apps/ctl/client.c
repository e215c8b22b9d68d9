/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding the running programs, and talking to one. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/socket.h"
#include "ctl.h"

#define COMMAND_MS 30000 /* starting a NIC can take seconds */
#define QUICK_MS 2000

void
answer_close(struct answer *answer)
{
	free(answer->line);
	if (answer->rest)
		fclose(answer->rest);
	*answer = (struct answer){0};
}

/* Returns 0 or an errno. */
static int
exchange(const char *path, const json_t *request, int timeout_ms, bool streams,
	 struct answer *answer)
{
	const int fd = vn_socket_connect(path, timeout_ms);
	size_t size = 0;
	char *text;
	int error = 0;

	if (fd < 0)
		return -fd;
	answer->rest = fdopen(fd, "r");
	if (answer->rest && streams)
		setvbuf(answer->rest, NULL, _IONBF, 0);
	text = json_dumps(request, 0);
	if (!answer->rest || !text || !vn_socket_send(fd, text, strlen(text)) ||
	    shutdown(fd, SHUT_WR) < 0)
		error = errno;
	else if (getline(&answer->line, &size, answer->rest) < 0 || ferror(answer->rest))
		error = ferror(answer->rest) ? errno : ECONNRESET;
	free(text);
	return error;
}

/* For a command that is answered at once. Returns NULL with errno set. */
static json_t *
ask_quickly(const char *path, const char *command)
{
	json_t *request = json_pack("{s:s}", "command", command);
	struct answer answer = {0};
	const int error = exchange(path, request, QUICK_MS, false, &answer);
	json_t *object = error ? NULL : json_loads(answer.line, 0, NULL);

	answer_close(&answer);
	json_decref(request);
	errno = error ?: EPROTO;
	return object;
}

/* Whether the entry is an instance's. If so, "name" is cut down to the instance's own. */
static bool
socket_for(char *path, const char *directory, char *name)
{
	char *suffix = strrchr(name, '.');

	/* A service can write only in a subdirectory that has its name. */
	snprintf(path, PATH_MAX, "%s/%s/%s" VN_SOCKET_SUFFIX, directory, name, name);
	if (access(path, F_OK) == 0)
		return true;
	if (!suffix || strcmp(suffix, VN_SOCKET_SUFFIX) != 0)
		return false;
	snprintf(path, PATH_MAX, "%s/%s", directory, name);
	*suffix = '\0';
	return true;
}

static void
add_sockets(json_t *found, const char *directory, const char *only)
{
	struct dirent **entries;
	const int count = scandir(directory, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		char *name = entries[i]->d_name, path[PATH_MAX];

		if (socket_for(path, directory, name) && (!only || strcmp(name, only) == 0) &&
		    !json_object_get(found, name))
			json_object_set_new(found, name, json_string_nocheck(path));
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

/* The paths that the options allow, by instance. Some may be stale. */
static json_t *
find_sockets(const struct options *options)
{
	json_t *found = json_object();
	char directory[PATH_MAX];

	if (options->socket) {
		json_object_set_new_nocheck(found, options->socket,
					    json_string_nocheck(options->socket));
		return found;
	}
	vn_socket_directory(directory, sizeof(directory));
	add_sockets(found, directory, options->instance);
	/* Root's programs may have been opened to a group of ours. */
	if (!getenv("VECNET_CONTROL_DIR") && !getenv("RUNTIME_DIRECTORY"))
		add_sockets(found, VN_SOCKET_ROOT_DIRECTORY, options->instance);
	return found;
}

static bool
is_gone(int error)
{
	return error == ECONNREFUSED || error == ENOENT;
}

json_t *
ask_everyone(const struct options *options)
{
	json_t *sockets = find_sockets(options), *programs = json_object(), *path;
	const char *name;

	json_object_foreach (sockets, name, path) {
		json_t *answer = ask_quickly(json_string_value(path), "status");

		if (json_object_get(answer, "ports"))
			json_object_set(programs, name, answer);
		else if (!answer && !is_gone(errno))
			json_object_set_new(programs, name, json_null());
		json_decref(answer);
	}
	json_decref(sockets);
	return programs;
}

static bool
lists(const json_t *names, const char *command)
{
	const json_t *name;
	size_t i;

	json_array_foreach (names, i, name)
		if (json_is_string(name) && strcmp(json_string_value(name), command) == 0)
			return true;
	return false;
}

/* One that is alive and will not say is kept: to pass it over could change the wrong program. */
static void
keep_those_with(json_t *sockets, const char *command)
{
	const char *name;
	json_t *path;
	void *next;

	json_object_foreach_safe (sockets, next, name, path) {
		json_t *answer = ask_quickly(json_string_value(path), "commands");

		if (answer ? !lists(json_object_get(answer, "commands"), command) : is_gone(errno))
			json_object_del(sockets, name);
		json_decref(answer);
	}
}

static enum status
choose(const struct options *options, const char *command, char *path)
{
	json_t *sockets = find_sockets(options), *value;
	char names[1024] = "";
	const char *name;
	size_t count;

	/* Where a switch runs beside other programs, its ports are the ones that people mean. */
	if (json_object_size(sockets) > 1 && strcmp(command, "port list") == 0) {
		json_t *switches = json_copy(sockets);

		keep_those_with(switches, "port add");
		if (json_object_size(switches) > 0)
			json_object_clear(sockets);
		json_object_update_new(sockets, switches);
	}
	if (json_object_size(sockets) > 1)
		keep_those_with(sockets, command);
	count = json_object_size(sockets);
	json_object_foreach (sockets, name, value) {
		snprintf(strchr(names, '\0'), sizeof(names) - strlen(names), ", %s", name);
		snprintf(path, PATH_MAX, "%s", json_string_value(value));
	}
	json_decref(sockets);
	if (count == 1)
		return DONE;
	if (count > 1)
		return fail(options, BAD_INPUT,
			    "several programs are running: choose with "
			    "--instance from %s",
			    names + 2);
	vn_socket_directory(path, PATH_MAX);
	if (options->instance)
		return fail(options, FAILED,
			    "no instance '%s' has a socket in %s: start it, or name "
			    "its socket with --socket",
			    options->instance, path);
	return fail(options, FAILED,
		    "no program that answers '%s' is running in %s: start "
		    "one, or name its socket with --socket",
		    options->command ?: command, path);
}

static enum status
explain(const struct options *options, const char *path, int error)
{
	const char *fix = is_gone(error)    ? "its program has ended; start it again"
			  : error == EACCES ? "run as its owner, or join its --control-group"
			  : error == EAGAIN ? "it may be paused, and may still carry this out"
					    : "see its log";

	return fail(options, FAILED, "no answer from %s: %s; %s", path,
		    error == EAGAIN ? "it took too long" : strerror(error), fix);
}

enum status
check_named(const struct options *options)
{
	char path[PATH_MAX];
	int fd;

	if (!options->instance && !options->socket)
		return DONE;
	if (choose(options, "status", path) != DONE)
		return FAILED;
	fd = vn_socket_connect(path, QUICK_MS);
	if (fd >= 0)
		close(fd);
	return is_gone(-fd) ? explain(options, path, -fd) : DONE;
}

/* Only an error is parsed here, since a table can be large. */
static enum status
check_answer(const struct options *options, const char *answer)
{
	static const char start[] = "{\"error\"";
	enum status status;
	json_t *object;

	if (strncmp(answer, start, strlen(start)) != 0)
		return DONE;
	object = json_loads(answer, 0, NULL);
	status = fail_as_told(options, object);
	json_decref(object);
	return status;
}

char *
join_keys(char **words, int count)
{
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	for (int i = 0; out && i < count; i++) {
		fflush(out);
		fprintf(out, "%s%s",
			len == 0 || text[len - 1] == ',' ? ""
			: strcasestr(text, "allow=")     ? " "
							 : ",",
			words[i]);
	}
	if (out)
		fclose(out);
	return text;
}

enum status
ask(const struct options *options, const char *command, struct answer *answer)
{
	json_t *arguments = json_array();
	json_t *request = json_pack("{s:s, s:o}", "command", command, "arguments", arguments);
	enum status status = DONE;
	char *path = answer->path;
	size_t size = 0;

	*answer = (struct answer){0};
	for (int i = 0; status == DONE && i < options->count; i++) {
		size += strlen(options->words[i]);
		if (size > VN_MAX_REQUEST / 8)
			status = fail(options, BAD_INPUT,
				      "the arguments are too long: use under %d bytes",
				      VN_MAX_REQUEST / 8);
		else if (json_array_append_new(arguments, json_string(options->words[i])) < 0)
			status = fail(options, BAD_INPUT,
				      "an argument is not UTF-8: name a port by its number");
	}
	if (status == DONE)
		status = choose(options, command, path);
	if (status == DONE) {
		const int error = exchange(path, request, COMMAND_MS, options->streams, answer);

		status =
			error ? explain(options, path, error) : check_answer(options, answer->line);
	}
	json_decref(request);
	return status;
}
