/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter.h"

#include <pcap/pcap.h>
#include <stdlib.h>

/* What a program returns for a match. Only its being non-zero matters here. */
#define SNAP_LENGTH 262144

struct vn_filter {
	struct bpf_program program;
};

struct vn_filter *
vn_filter_compile(const char *expression, char *error, size_t error_size)
{
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, SNAP_LENGTH);
	struct vn_filter *filter = pcap ? malloc(sizeof(*filter)) : NULL;

	if (!filter) {
		snprintf(error, error_size, "out of memory");
	} else if (pcap_compile(pcap, &filter->program, expression, 1, PCAP_NETMASK_UNKNOWN) < 0) {
		snprintf(error, error_size, "%s", pcap_geterr(pcap));
		free(filter);
		filter = NULL;
	}
	if (pcap)
		pcap_close(pcap);
	return filter;
}

bool
vn_filter_match(const struct vn_filter *filter, const uint8_t *frame, uint32_t visible,
		uint32_t len)
{
	return bpf_filter(filter->program.bf_insns, frame, len, visible) != 0;
}

void
vn_filter_free(struct vn_filter *filter)
{
	if (filter)
		pcap_freecode(&filter->program);
	free(filter);
}
