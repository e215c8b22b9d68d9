/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef L2FWD_H
#define L2FWD_H

#include "port_keys.h"
#include "runtime/bridge.h"
#include "runtime/mirror.h"

#define PUSH_BACK_DEFAULT UINT64_MAX

/* --portmap "(0,1),(2,3)", by port number. */
struct portmap {
	bool paired[VN_MAX_PORTS];
	unsigned int peer[VN_MAX_PORTS];
};

enum {
	MODE_PAIR = 1,
	MODE_SWITCH,
};

enum mac_updating {
	MAC_UPDATING_DEFAULT,
	MAC_UPDATING_ON,
	MAC_UPDATING_OFF,
};

struct kernel_options {
	bool on, rules_given;
	struct vn_punt_rules rules;
	struct vn_bridge_options bridge;
};

struct l2fwd {
	uint64_t mode;
	enum mac_updating mac_updating;
	bool promiscuous;
	uint64_t ports_per_lcore;
	uint64_t push_back;
	struct portmap portmap;
	struct kernel_options kernel;

	struct port_keys keys[VN_MAX_PORTS]; /* by place in rt->ports, once they are matched */
	struct vn_words port_options;
	struct vn_mirror mirror;
	uint64_t mirror_direction;
	uint64_t ageing, fdb_size, spare_devices;
};

static inline bool
has_mirror(const struct l2fwd *l2fwd)
{
	return l2fwd->mirror.spec.name[0] != '\0';
}

/* ports.c. Until they are matched, the keys are in the order of -i. */
bool port_options_parse(struct vn_value *value); /* struct vn_words */
int ports_match_keys(struct vn_runtime *rt, struct l2fwd *l2fwd, unsigned int first_named);
void watch_port(const struct l2fwd *l2fwd, struct vn_port *port, const struct port_keys *keys);

bool portmap_parse(struct vn_value *value);

/*
 * Find each port's output.
 * Those that the map leaves out pair up in order, an odd one with itself.
 */
int portmap_resolve(const struct portmap *map, struct vn_runtime *rt, struct vn_port *outputs[]);

/* Add a task that moves frames from each receive queue to the same queue of the port's output. */
int pair_plan(struct vn_runtime *rt, const struct l2fwd *l2fwd);

/* kernel.c. The ports' forwarding tasks must exist before the interfaces are opened. */
bool punt_parse(struct vn_value *value);
int kernel_check(struct kernel_options *options, bool mac_updating);
int kernel_plan(struct vn_runtime *rt, const struct kernel_options *options);
int kernel_open(struct vn_runtime *rt);

/* switch/ */
extern const struct vn_command switch_commands[];
int switch_plan(struct vn_runtime *rt, const struct l2fwd *l2fwd);
int switch_open(struct vn_runtime *rt);
void switch_describe_port(const struct vn_runtime *rt, const struct vn_port *port,
			  struct json_t *object);

#endif
