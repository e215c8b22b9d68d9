/* SPDX-License-Identifier: BSD-3-Clause */
#include "state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "delta.h"
#include "util/lock.h"
#include "util/replace.h"

#define MAX_SIZE (64 << 20) /* 1,024 ports with the longest texts take half of this */

static struct {
	char path[PATH_MAX]; /* empty for none */
	json_t *root;
	bool damaged;
} state;

static const char *
sibling(char name[PATH_MAX], const char *suffix)
{
	snprintf(name, PATH_MAX, "%s.%s", state.path, suffix);
	return name;
}

/* The file itself is replaced at each change, and so cannot hold the lock. */
static int
take_lock(void)
{
	char name[PATH_MAX];
	const int fd = open(sibling(name, "lock"), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0)
		return vn_bad_option(
			"state",
			"--state: cannot write beside %s: %m; name a file in a directory that this user can write",
			state.path);
	if (vn_lock_file(fd))
		return 0;
	close(fd);
	return vn_fail(VN_EXISTS, NULL, "state",
		       "--state: another switch is using %s: give each its own file", state.path);
}

static bool
are_numbers(json_t *numbers)
{
	bool valid = json_is_object(numbers);
	const char *name;
	json_t *number;

	json_object_foreach (numbers, name, number)
		valid &= json_is_integer(number) && json_integer_value(number) >= 0 &&
			 json_integer_value(number) < VN_MAX_PORTS;
	return valid;
}

/* Returns NULL with the reason in "problem". */
static json_t *
load(const struct stat *file, char *problem, size_t size)
{
	json_error_t error = {.text = "it is too large"};
	json_t *root = file->st_size <= MAX_SIZE
			       ? json_load_file(state.path, JSON_REJECT_DUPLICATES, &error)
			       : NULL;
	const json_int_t format = json_integer_value(json_object_get(root, "format"));

	if (!root)
		snprintf(problem, size, "is damaged (line %d: %s)", RTE_MAX(error.line, 1),
			 error.text);
	else if (format > STATE_FORMAT)
		snprintf(problem, size, "is of format %lld, from a later vecnet than this", format);
	else if (format < 1 || !json_is_array(json_object_get(root, "configured")) ||
		 !are_numbers(json_object_get(root, "numbers")) ||
		 !delta_is_valid(json_object_get(root, "changes")))
		snprintf(problem, size, "is damaged, or is no switch's state");
	else
		return root;
	json_decref(root);
	return NULL;
}

int
state_open(const char *path)
{
	char problem[JSON_ERROR_TEXT_LENGTH + 64];
	struct stat file;
	int ret;

	if (!path)
		return 0;
	/* Saving must replace a link's target, and not the link. */
	if (!realpath(path, state.path))
		snprintf(state.path, sizeof(state.path), "%s", path);
	if (stat(state.path, &file) == 0 && !S_ISREG(file.st_mode))
		return vn_bad_option("state",
				     "--state '%s' is not a regular file: name one, or a new one",
				     path);
	ret = vn_error_blame(vn_output_protect("--state", state.path), NULL, "state")
		      ?: vn_port_policy.dry_run ? 0
						: take_lock();
	if (ret < 0 || stat(state.path, &file) < 0)
		return ret;
	state.root = load(&file, problem, sizeof(problem));
	state.damaged = !state.root;
	if (state.damaged && vn_port_policy.dry_run)
		return vn_bad_option("state", "the state file %s %s: repair it, or move it away",
				     state.path, problem);
	if (state.damaged)
		vn_log("the state file %s %s: starting without it, and refusing changes; repair it and restart, or move it away",
		       state.path, problem);
	return 0;
}

bool
state_is_wanted(void)
{
	return state.path[0] != '\0';
}

const char *
state_damage(void)
{
	static char text[PATH_MAX + 128];

	state.damaged = state.damaged && access(state.path, F_OK) == 0;
	snprintf(
		text, sizeof(text),
		"the state file %s is damaged, so its changes are not in force: repair it and restart, or move it away",
		state.path);
	return state.damaged ? text : NULL;
}

json_t *
state_get(const char *key)
{
	return json_object_get(state.root, key);
}

static int
replace_file(const json_t *root)
{
	char *json, *text;
	int ret = -ENOMEM;

	if (state_damage())
		return vn_failure("nothing was changed: %s", state_damage());
	json = json_dumps(root, JSON_INDENT(2));
	if (json && asprintf(&text, "%s\n", json) >= 0) {
		ret = vn_replace_file(state.path, "new", text, 0640);
		free(text);
	}
	free(json);
	return ret == 0 ? 0
			: vn_failure("cannot write the state file %s, so nothing was changed: %s",
				     state.path, strerror(-ret));
}

int
state_save(json_t *members)
{
	json_t *root = state.root ? json_copy(state.root)
				  : json_pack("{s:i, s:[], s:{}, s:{}}", "format", STATE_FORMAT,
					      "configured", "numbers", "changes");
	const int ret =
		json_object_update_new(root, members) < 0 ? vn_no_memory() : replace_file(root);

	json_decref(ret < 0 ? root : state.root);
	state.root = ret < 0 ? state.root : root;
	return ret;
}

void
state_keep_copy(void)
{
	char name[PATH_MAX], date[32];
	const time_t now = time(NULL);

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", gmtime_r(&now, &(struct tm){0}));
	if (link(state.path, sibling(name, date)) == 0 || errno == EEXIST)
		vn_log("the state as it was is kept in %s", name);
	else
		vn_log("cannot keep the state as it was in %s: %m", name);
}
