/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The doctor surveys a host once (host.c), and each check_*.c then adds findings to a report.
 * Every path is relative to a root, which may be a copy from another host: so nothing asks the
 * running kernel or CPU, and any file may be missing or hold anything.
 */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "../ctl.h"
#include "cpus.h"
#include "util/scripts.h"

#define CPU_DIR "sys/devices/system/cpu"
#define NODE_DIR "sys/devices/system/node"
#define PCI_DIR "sys/bus/pci/devices"
#define GROUP_DIR "sys/kernel/iommu_groups"

#define NAME_SIZE 64
#define FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

enum binding {
	BOUND_ELSEWHERE, /* or to nothing */
	BOUND_VFIO,
	BOUND_UIO,
	BOUND_SHARED, /* DPDK works through the kernel's own driver */
};

struct port {
	char address[NAME_SIZE];
	char driver[NAME_SIZE], group[NAME_SIZE]; /* empty if it has none */
	enum binding binding;
	long long node; /* negative if unknown */
};

struct host {
	int root;
	struct cpus online, isolated;
	struct cpus nodes; /* empty on a kernel without NUMA */
	unsigned int node_count, last_cpu;
	bool named; /* the user chose the ports */
	size_t port_count;
	struct port *ports;
};

/* files.c. Text is cut to fit and loses its last newlines. It is empty after a failure. */
FORMAT(4) bool read_text(const struct host *host, char *text, size_t size, const char *path, ...);
FORMAT(3) bool read_cpus(const struct host *host, struct cpus *cpus, const char *path, ...);
FORMAT(2) bool path_exists(const struct host *host, const char *path, ...);

/* The last part of the link's target, or an empty name. */
FORMAT(3) void read_link(const struct host *host, char name[NAME_SIZE], const char *path, ...);

/* Returns -1 unless the file holds one number that is not negative, in decimal or with 0x. */
FORMAT(2) long long read_number(const struct host *host, const char *path, ...);

/* The names in a directory, in natural order. The caller releases the array. */
FORMAT(2) json_t *list_directory(const struct host *host, const char *path, ...);

/* Cuts the text after the first line that starts with the key. Returns its value, or NULL. */
char *find_line(char *text, const char *key);

/* host.c. The host must be released whatever the status. */
enum status survey_host(struct host *host, const struct options *options);
void release_host(struct host *host);

/* report.c */
enum result {
	RESULT_OK,
	RESULT_WARN, /* slower, or not known */
	RESULT_FAIL, /* forwarding cannot work */
	RESULT_COUNT,
};

struct report {
	json_t *findings;
	unsigned int count[RESULT_COUNT];
	const char *check;
	char subject[NAME_SIZE];
};

/* A finding is these three in turn. The subject is NULL for the whole host; a fix is optional. */
void begin_check(struct report *report, const char *check, const char *subject);
FORMAT(3) void found(struct report *report, enum result result, const char *format, ...);
FORMAT(2) void advise(struct report *report, const char *format, ...);
void print_report(const struct report *report, bool json);

void check_memory(const struct host *host, struct report *report);
void check_iommu(const struct host *host, struct report *report);
void check_ports(const struct host *host, struct report *report);
void check_isolation(const struct host *host, struct report *report);
void check_cpus(const struct host *host, struct report *report);

#endif
