/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The thread that answers vecnet-ctl. It takes the control lock only while a command runs, so a
 * slow client holds up neither timers nor other clients.
 */
#ifndef VN_SERVER_H
#define VN_SERVER_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#define VN_MAX_ARGUMENTS 8

struct vn_runtime;
struct json_t;

/* The rest of a long answer, made piece by piece as the client takes it. No lock is held then. */
struct vn_sequel {
	bool (*write)(struct vn_sequel *sequel, FILE *piece); /* false after the last piece */
	void (*free)(struct vn_sequel *sequel);
};

struct vn_reply {
	char *text;
	size_t len;
	struct vn_sequel *sequel; /* or NULL */
};

struct vn_request {
	struct vn_runtime *rt;
	unsigned int count;
	const char *arguments[VN_MAX_ARGUMENTS];
	FILE *answer;              /* for one JSON object */
	struct vn_sequel **sequel; /* a command that writes only its start sets this */
};

/* A table ends with an entry that has no name. */
struct vn_command {
	const char *name;
	unsigned int least, most; /* arguments */

	/* Returns as a hook does. What it logs on the way to an error goes to the client too. */
	int (*run)(const struct vn_request *request);
};

struct vn_server {
	pthread_t thread;
	int fd;
	bool running;
	char path[PATH_MAX];
};

int vn_server_start(struct vn_runtime *rt);
void vn_server_stop(struct vn_server *server);

/* commands.c. The reply is empty if memory ran out. */
void vn_commands_answer(struct vn_runtime *rt, const char *text, struct vn_reply *reply);

/* Replace the text with its next piece. Returns false if there is none. */
bool vn_reply_next(struct vn_reply *reply);
void vn_reply_free(struct vn_reply *reply);

/* Answer with this object, and release it. */
int vn_answer(const struct vn_request *request, struct json_t *object);

struct vn_port;

/* A port as it is now: its object in the report, with its link and its settings. */
struct json_t *vn_describe_port(struct vn_runtime *rt, const struct vn_port *port);

#endif
