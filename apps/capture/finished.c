/* SPDX-License-Identifier: BSD-3-Clause */
#include "finished.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sched/control.h"
#include "sched/stop.h"
#include "util/error.h"

#define HURRY_CHECK (100 * VN_MS)

struct finished_file {
	STAILQ_ENTRY(finished_file) entry;
	char name[];
};

static bool
is_executable(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool
is_program(const char *name)
{
	if (strchr(name, '/'))
		return is_executable(name);
	for (const char *at = getenv("PATH") ?: "/bin:/usr/bin";; at++) {
		const int len = (int)strcspn(at, ":");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s%s%s", len, at, len ? "/" : "", name);
		if (is_executable(path))
			return true;
		at += len;
		if (*at == '\0')
			return false;
	}
}

int
finished_check(struct finished *finished)
{
	char *rest = finished->command, *word;

	if (!finished->command)
		return 0;

	/* A program's path may have spaces. Otherwise they separate its arguments. */
	const char *separators = is_program(rest) ? "" : " \t";

	while ((word = strtok_r(rest, separators, &rest))) {
		if (finished->word_count == MAX_COMMAND_WORDS)
			return vn_bad_option("post-rotate",
					     "-z has over %d words: put them in a script",
					     MAX_COMMAND_WORDS);
		finished->words[finished->word_count++] = word;
	}
	if (finished->word_count == 0 || !is_program(finished->words[0]))
		return vn_bad_option("post-rotate",
				     "-z '%s': there is no such program; name one on the PATH, or "
				     "give its path",
				     finished->command);
	return 0;
}

/* It gets none of our ports or blocked signals, and no Ctrl-C that was meant for the capture. */
static int
spawn(char *const *words, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	error = posix_spawnp(pid, words[0], &actions, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

/* Returns whether it succeeded. */
static bool
run_command(struct finished *finished, const char *name)
{
	const char *program = finished->words[0];
	char path[PATH_MAX + 2];
	int error, status = 0;
	pid_t pid;

	/* A name must not pass for an option. */
	snprintf(path, sizeof(path), "%s%s", name[0] == '-' ? "./" : "", name);
	finished->words[finished->word_count] = path;
	error = spawn(finished->words, &pid);
	finished->words[finished->word_count] = NULL;
	while (error == 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	if (error != 0)
		vn_log("-z: cannot run %s on %s: %s", program, name, strerror(error));
	else if (WIFSIGNALED(status))
		vn_log("-z: %s was ended by signal %d on %s", program, WTERMSIG(status), name);
	else if (status != 0)
		vn_log("-z: %s exited with %d on %s", program, WEXITSTATUS(status), name);
	return error == 0 && status == 0;
}

static void *
run(void *context)
{
	struct finished *finished = context;

	pthread_mutex_lock(&finished->lock);
	while (!finished->ending) {
		struct finished_file *file = STAILQ_FIRST(&finished->queue);

		if (!file) {
			pthread_cond_wait(&finished->changed, &finished->lock);
			continue;
		}
		pthread_mutex_unlock(&finished->lock);

		const bool succeeded = run_command(finished, file->name);

		pthread_mutex_lock(&finished->lock);
		finished->failures += !succeeded;
		STAILQ_REMOVE_HEAD(&finished->queue, entry);
		free(file);
		pthread_cond_broadcast(&finished->changed);
	}
	pthread_mutex_unlock(&finished->lock);
	return NULL;
}

int
finished_start(struct finished *finished)
{
	if (!finished->command)
		return 0;
	/* If our parent ignores it, no exit status would come. */
	signal(SIGCHLD, SIG_DFL);
	pthread_mutex_init(&finished->lock, NULL);
	pthread_cond_init(&finished->changed, NULL);
	STAILQ_INIT(&finished->queue);
	return vn_thread_start(&finished->thread, "vecnet-finished", run, finished);
}

int
finished_add(struct finished *finished, const char *name)
{
	const size_t size = strlen(name) + 1;
	struct finished_file *file;

	if (!finished->command)
		return 0;
	file = malloc(sizeof(*file) + size);
	if (!file)
		return vn_no_memory();
	memcpy(file->name, name, size);
	pthread_mutex_lock(&finished->lock);
	STAILQ_INSERT_TAIL(&finished->queue, file, entry);
	pthread_cond_broadcast(&finished->changed);
	pthread_mutex_unlock(&finished->lock);
	return 0;
}

/* With the lock held. NULL stands for any file. */
static bool
is_queued(const struct finished *finished, const char *name)
{
	const struct finished_file *file;

	STAILQ_FOREACH (file, &finished->queue, entry)
		if (!name || strcmp(file->name, name) == 0)
			return true;
	return false;
}

static void
wait_while_queued(struct finished *finished, const char *name)
{
	while (is_queued(finished, name) && !vn_hurrying()) {
		const struct timespec until = vn_timespec(vn_now() + HURRY_CHECK);

		pthread_cond_clockwait(&finished->changed, &finished->lock, CLOCK_MONOTONIC,
				       &until);
	}
}

void
finished_await(struct finished *finished, const char *name)
{
	if (!finished->command || !name)
		return;
	pthread_mutex_lock(&finished->lock);
	wait_while_queued(finished, name);
	pthread_mutex_unlock(&finished->lock);
}

int
finished_stop(struct finished *finished)
{
	int ret = 0;

	if (!finished->command)
		return 0;
	pthread_mutex_lock(&finished->lock);
	wait_while_queued(finished, NULL);
	if (is_queued(finished, NULL))
		ret = vn_failure("-z: not waiting for %s and any later files",
				 STAILQ_FIRST(&finished->queue)->name);
	else if (finished->failures > 0)
		ret = vn_failure("-z: the command failed on %u of the files", finished->failures);
	finished->ending = true;
	pthread_cond_broadcast(&finished->changed);
	pthread_mutex_unlock(&finished->lock);
	if (vn_hurrying())
		pthread_detach(finished->thread);
	else
		pthread_join(finished->thread, NULL);
	return ret;
}
