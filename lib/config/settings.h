/* SPDX-License-Identifier: BSD-3-Clause */

/* A program's whole configuration, and the options that all programs share. */
#ifndef VN_SETTINGS_H
#define VN_SETTINGS_H

#include <sched.h>
#include <sys/types.h>

#include <rte_config.h>

#include "schema.h"

#define VN_MAX_PORTS 1024
#define VN_MAX_DEVICES RTE_MAX_ETHPORTS /* ports that are DPDK's; only a switch has others */
#define VN_MAX_QUEUES 16
#define VN_MAX_BURST 512
#define VN_MAX_WORDS 512
#define VN_MAX_PORT_TEXT 8192

struct vn_words {
	int count;
	char *word[VN_MAX_WORDS];
};

struct vn_port_mask {
	bool given;
	bool has[VN_MAX_DEVICES];
};

struct vn_settings {
	const struct vn_schema *schema;
	void *options; /* the program's own, which its schema fills */

	struct vn_section main;    /* what was written for those and the fields below */
	struct vn_sections ports;  /* of -i and [port] */
	struct vn_sections others; /* of the schema's own kind */

	bool has_eal; /* the user gave the EAL's arguments, if only an empty "--" */
	struct vn_words eal;
	struct vn_port_mask mask;
	cpu_set_t cpus;
	const char *conf; /* in argv, so that a location outlasts these settings */
	char *json, *instance;
	gid_t control_group; /* -1 for the program's own */
	uint64_t duration;   /* 0 for none */
	uint64_t stats_period;
	uint64_t queues;
	uint64_t burst; /* 0 for the program's default */
	uint64_t mtu;   /* 0 for the default */
	bool busy_poll, check, help, version;
};

extern const struct vn_option vn_common_options[];

void vn_settings_init(struct vn_settings *settings, const struct vn_schema *schema, void *options);

/* All but the program's own options, and what has been made of the sections. */
void vn_settings_free(struct vn_settings *settings);

/* Whether it decides what else is read, and so belongs on the command line alone. */
bool vn_option_is_early(const struct vn_option *option);

/* Check that the shared options fit together. */
int vn_settings_validate(const struct vn_settings *settings, bool ports_may_come);

/* Log the lines of the file that hold the error's keys. */
void vn_settings_locate(const struct vn_settings *settings, const struct vn_error *error);

/* Append a copy of a word. Returns false when there is no room. */
bool vn_words_add(struct vn_words *words, const char *word, size_t len);

#endif
