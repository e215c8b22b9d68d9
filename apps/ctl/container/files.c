/* SPDX-License-Identifier: BSD-3-Clause */

/* A container's files: its record, what LXC includes, and the CDI file of Podman and Docker. */
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "container.h"
#include "util/replace.h"
#include "vecring/core/config.h"

#define RECORD_PATH CONTAINER_DIR "/%s.json"
#define LXC_PATH CONTAINER_DIR "/%s.conf"
#define CDI_PATH CDI_DIR "/vecnet-%s.json"
#define CDI_VERSION "0.5.0" /* the latest that Podman 4.3 reads */

json_t *
load_record(const char *name)
{
	char path[PATH_MAX];
	json_t *record;

	snprintf(path, sizeof(path), RECORD_PATH, name);
	if (access(path, F_OK) < 0)
		return NULL;
	record = json_load_file(path, 0, NULL);
	if (number_at(record, "format") == 1 && strcmp(text_at(record, "name"), name) == 0)
		return record;
	json_decref(record);
	return json_object();
}

json_t *
load_records(void)
{
	json_t *records = json_object();
	glob_t found = {0};

	glob(CONTAINER_DIR "/*.json", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + strlen(CONTAINER_DIR "/");

		*strrchr(found.gl_pathv[i], '.') = '\0';
		json_object_set_new(records, name, load_record(name));
	}
	globfree(&found);
	return records;
}

static enum status
refuse_path(const struct options *options, const char *path, int error)
{
	return fail(options, FAILED, "cannot change %s: %s%s", path, strerror(error),
		    error == EACCES || error == EPERM ? "; run this as root" : "");
}

enum status
check_writable(const struct options *options)
{
	static const char *const directories[] = {"/etc/vecnet", CONTAINER_DIR, CDI_DIR};

	/* An unprivileged LXC reads its file as its own user. */
	umask(022);
	for (size_t i = 0; i < sizeof(directories) / sizeof(directories[0]); i++)
		if ((mkdir(directories[i], 0755) < 0 && errno != EEXIST) ||
		    access(directories[i], W_OK) < 0)
			return refuse_path(options, directories[i], errno);
	return DONE;
}

/* A runtime may read it at any moment, so it is never seen half written. */
int
replace_file(const char *path, const char *text)
{
	char suffix[16];

	snprintf(suffix, sizeof(suffix), "%d", getpid());
	return text ? -vn_replace_file(path, suffix, text, 0666) : ENOMEM;
}

/* Takes over "content", which is a string of text or else is written as JSON. */
static enum status
save(const struct options *options, const char *path, json_t *content)
{
	char *text = json_dumps(content, JSON_INDENT(2));
	const int error = replace_file(path, json_string_value(content) ?: text);

	free(text);
	json_decref(content);
	return error ? refuse_path(options, path, error) : DONE;
}

/* A runtime calls this same program to make a kernel interface. */
static const char *
own_path(void)
{
	static char path[PATH_MAX];

	return realpath("/proc/self/exe", path) ?: VECNET_BIN_DIR "/vecnet-ctl";
}

static json_t *
cdi_edits(const json_t *record)
{
	if (is_kernel(record))
		return json_pack("{s:[{s:s, s:s, s:[s, s, s, s]}]}", "hooks", "hookName",
				 "createRuntime", "path", own_path(), "args", "vecnet-ctl",
				 "container", "attach", text_at(record, "name"));
	return json_pack("{s:[{s:s, s:s+, s:[s, s, s, s, s]}]}", "mounts", "hostPath",
			 text_at(record, "directory"), "containerPath", VECRING_DEFAULT_DIR "/",
			 text_at(record, "inside"), "options", "bind", "ro", "nosuid", "nodev",
			 "noexec");
}

enum status
write_cdi_file(const struct options *options, const json_t *record)
{
	const char *name = text_at(record, "name");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CDI_PATH, name);
	return save(options, path,
		    json_pack("{s:s, s:s, s:[{s:s, s:o}]}", "cdiVersion", CDI_VERSION, "kind",
			      CDI_KIND, "devices", "name", name, "containerEdits",
			      cdi_edits(record)));
}

static json_t *
lxc_lines(const json_t *record)
{
	static const char heading[] =
		"# Written by 'vecnet-ctl container add', which would undo an edit.";

	/* LXC gives a hook to a shell, and adds arguments of its own, which the '#' hides. */
	if (is_kernel(record))
		return json_sprintf("%s\nlxc.hook.start-host = '%s' container attach %s #\n",
				    heading, own_path(), text_at(record, "name"));
	return json_sprintf("%s\nlxc.mount.entry = %s %s/%s none bind,ro,create=dir 0 0\n", heading,
			    text_at(record, "directory"), &VECRING_DEFAULT_DIR[1],
			    text_at(record, "inside"));
}

enum status
write_container_files(const struct options *options, const json_t *record)
{
	char own[PATH_MAX], lxc[PATH_MAX];

	snprintf(own, sizeof(own), RECORD_PATH, text_at(record, "name"));
	snprintf(lxc, sizeof(lxc), LXC_PATH, text_at(record, "name"));
	return save(options, own, json_deep_copy(record)) ?: save(options, lxc, lxc_lines(record)) ?: write_cdi_file(options, record);
}

enum status
remove_container_files(const struct options *options, const char *name)
{
	char paths[5][PATH_MAX];

	snprintf(paths[0], PATH_MAX, CDI_PATH, name);
	snprintf(paths[1], PATH_MAX, LXC_PATH, name);
	snprintf(paths[2], PATH_MAX, HOLDER_PREFIX "%s", name);
	snprintf(paths[3], PATH_MAX, FAILURE_PREFIX "%s", name);
	snprintf(paths[4], PATH_MAX, RECORD_PATH,
		 name); /* last, so that a failure can be retried */
	for (size_t i = 0; i < sizeof(paths) / sizeof(paths[0]); i++)
		if (unlink(paths[i]) < 0 && errno != ENOENT)
			return refuse_path(options, paths[i], errno);
	return DONE;
}
