/* SPDX-License-Identifier: BSD-3-Clause */
#include "instance.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/lock.h"

#define LOCK_NAME "vecnet.lock"

/* The EAL's own rule, which it does not export. */
static const char *
runtime_root(void)
{
	const char *root = getenv("RUNTIME_DIRECTORY");

	if (!root && getuid() == 0)
		return "/var/run";
	if (!root)
		root = getenv("XDG_RUNTIME_DIR");
	return root ? root : "/tmp";
}

static int
open_lock(struct vn_instance *instance)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dpdk", runtime_root());
	mkdir(path, 0700);
	snprintf(path, sizeof(path), "%s/dpdk/%s", runtime_root(), instance->name);
	mkdir(path, 0700);
	snprintf(instance->directory, sizeof(instance->directory), "%s", path);

	/* The EAL locks the directory itself while it starts, so ours is a file in it. */
	snprintf(path, sizeof(path), "%s/" LOCK_NAME, instance->directory);
	return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

int
vn_instance_claim(struct vn_instance *instance)
{
	struct stat file;

	while ((instance->lock = open_lock(instance)) >= 0 && vn_lock_file(instance->lock)) {
		/* A holder that has stopped meanwhile has removed the file. */
		if (fstat(instance->lock, &file) < 0 || file.st_nlink > 0)
			return 0;
		close(instance->lock);
	}
	if (instance->lock < 0)
		vn_log("no telemetry: cannot use %s: %m; set RUNTIME_DIRECTORY to a writable "
		       "directory",
		       instance->directory);
	instance->directory[0] = '\0';
	if (instance->lock < 0)
		return 0;
	close(instance->lock);
	return vn_fail(VN_EXISTS, NULL, "instance",
		       "--instance '%s' is running: stop it, or choose another name",
		       instance->name);
}

void
vn_instance_release(struct vn_instance *instance)
{
	static const char *const files[] = {"dpdk_telemetry.v2", LOCK_NAME};
	char path[PATH_MAX];

	if (instance->directory[0] == '\0')
		return;
	for (size_t i = 0; i < sizeof(files) / sizeof(files[0]); i++) {
		snprintf(path, sizeof(path), "%s/%s", instance->directory, files[i]);
		unlink(path);
	}
	rmdir(instance->directory);
	close(instance->lock);
}
