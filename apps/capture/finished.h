/* SPDX-License-Identifier: BSD-3-Clause */
/* -z: a thread that runs a command on each finished file, one at a time and in order. */
#ifndef CAPTURE_FINISHED_H
#define CAPTURE_FINISHED_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#define MAX_COMMAND_WORDS 32

struct finished {
	char *command; /* or NULL, and then none of these does anything */
	char *words[MAX_COMMAND_WORDS + 2];
	unsigned int word_count;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	STAILQ_HEAD(, finished_file) queue; /* the first is being worked on */
	bool ending;
	unsigned int failures;
};

/* Before anything starts: whether there is such a program. */
int finished_check(struct finished *finished);

int finished_start(struct finished *finished);
int finished_add(struct finished *finished, const char *name);

/* Wait until the command is done with this file. The name may be NULL. */
void finished_await(struct finished *finished, const char *name);

/* Wait for the rest, unless the user hurries us. Fails if the command ever did. */
int finished_stop(struct finished *finished);

#endif
