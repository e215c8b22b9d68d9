/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A container's attachment to a switch: a port, and the files that hand it to a runtime.
 *
 * Its record is a JSON object in CONTAINER_DIR. That has its "name", and its port's "device" and
 * "keys". "inside" is what the container calls it. A link adds its "directory"; a kernel interface
 * adds "host_end", "mtu", "addresses" and "gateways", and where its hook finds the switch.
 */
#ifndef CONTAINER_H
#define CONTAINER_H

#include "../ctl.h"

#define CONTAINER_DIR "/etc/vecnet/containers"
#define CDI_DIR "/run/cdi"
#define CDI_KIND "vecnet/container"
#define HOLDER_PREFIX "/run/vecnet-holder-" /* of the file that says who has a veth pair */

#define FAILURE_PREFIX "/run/vecnet-failure-" /* of what the hook said when it last failed */

/* plan.c */
enum status check_container_name(const struct options *options, const char *name);

/* Make the record that the keys in this text ask for. Release it in any case. */
enum status plan_container(const struct options *options, const char *name, const char *text,
			   json_t **record);

/* "keys" as a command's text, after "start", and with allow= last. Returns text to free. */
char *format_keys(const char *start, json_t *keys);

/* files.c. Returns NULL if there is no such container, and an empty object if it is damaged. */
json_t *load_record(const char *name);
json_t *load_records(void); /* by name */
enum status check_writable(const struct options *options);
enum status write_container_files(const struct options *options, const json_t *record);
enum status write_cdi_file(const struct options *options, const json_t *record);
enum status remove_container_files(const struct options *options, const char *name);

/* Returns 0 or an errno. */
int replace_file(const char *path, const char *text);

/* ports.c. Release "*result". An answer gains its "socket", and a port that is not there is NULL.
 */
enum status tell_switch(const struct options *options, const char *command, const char *first,
			const char *second, json_t **result);
json_t *port_of(const json_t *list, const json_t *record); /* borrowed from "port list" */
enum status find_port(const struct options *options, const json_t *record, json_t **result);

/* Add the record's port, or change it from what "old" and any later command have made it. */
enum status apply_port(const struct options *options, const json_t *record, const json_t *old,
		       bool *added);

/* attach.c. Both ends go, if they exist. */
void delete_veth(const struct options *options, const json_t *record);

static inline bool
is_kernel(const json_t *record)
{
	return json_object_get(record, "host_end") != NULL;
}

#endif
