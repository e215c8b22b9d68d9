/* SPDX-License-Identifier: BSD-3-Clause */

/* Counters beside those that every port has. They show in each view, and SIGUSR2 zeroes them. */
#ifndef VN_GROUP_H
#define VN_GROUP_H

#include <stdbool.h>
#include <stdint.h>

#define VN_GROUP_SIZE 8
#define VN_MAX_GROUPS 768

struct vn_group {
	const struct vn_port *port; /* whose object holds it; NULL for the program's */
	const char *section;        /* its key there */
	const char *key;            /* where groups share a section, its key in that */
	const char *interface;      /* the kernel interface that it is about, or NULL */
	const char *const *names;   /* ends with NULL */

	/* Add the present counts to "values". Any thread may call it. */
	void (*read)(const struct vn_group *group, uint64_t *values);
	const void *context;
	unsigned int index;
	bool quiet; /* left out of the log while all are 0 */
};

struct vn_runtime;

/* For the main thread. The strings must last. */
void vn_group_add(struct vn_runtime *rt, struct vn_group group);

/* A port's group is left out while no port is in that place. */
bool vn_group_is_present(const struct vn_group *group);

#endif
