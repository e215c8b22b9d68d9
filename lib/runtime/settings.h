/* SPDX-License-Identifier: BSD-3-Clause */

/* The options that all programs share, and reading them from the command line and a file. */
#ifndef VN_SETTINGS_H
#define VN_SETTINGS_H

#include <sched.h>

#include <rte_config.h>

#include "option.h"
#include "port_spec.h"

#define VN_MAX_PORTS RTE_MAX_ETHPORTS
#define VN_MAX_QUEUES 16
#define VN_MAX_BURST 512
#define VN_MAX_WORDS 512

struct vn_words {
	int count;
	char *word[VN_MAX_WORDS];
};

struct vn_port_specs {
	vn_port_keys_fn *take_keys;
	unsigned int count;
	struct vn_port_spec spec[VN_MAX_PORTS];
};

struct vn_port_mask {
	bool given;
	bool has[VN_MAX_PORTS];
};

struct vn_settings {
	bool has_eal; /* the user gave the EAL's arguments, if only an empty "--" */
	struct vn_words eal;
	struct vn_port_specs ports;
	struct vn_port_mask mask;
	cpu_set_t cpus;
	char *conf, *json, *instance;
	gid_t control_group; /* -1 for the program's own */
	uint64_t duration;   /* 0 for none */
	uint64_t stats_period;
	uint64_t queues;
	uint64_t burst; /* "check" may fill in a default of its own */
	uint64_t mtu;   /* 0 for the default */
	bool busy_poll, check, help, version;
};

struct vn_app;

extern const struct vn_option vn_common_options[];

/* Fill "settings" and the program's own fields: the file first, then the command line over it. */
int vn_settings_read(struct vn_settings *settings, const struct vn_app *app, int argc, char **argv);

void vn_settings_help(const struct vn_app *app, FILE *stream);

/* For the two readers. */
void vn_settings_defaults(struct vn_settings *settings);
int vn_settings_check(const struct vn_settings *settings, bool ports_may_come);
int vn_conf_read(const char *path, struct vn_settings *settings, const struct vn_app *app);
const struct vn_option *vn_option_find(const struct vn_option *table, const char *name);

/* Whether it decides what else is read, and so belongs on the command line alone. */
bool vn_option_is_early(const struct vn_option *option);

/* A list such as "2,4-7". */
bool vn_scan_cpus(const char *text, cpu_set_t *cpus);

/* Append a copy of a word. Returns false when there is no room. */
bool vn_words_add(struct vn_words *words, const char *word, size_t len);

#endif
