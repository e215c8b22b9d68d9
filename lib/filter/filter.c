/* SPDX-License-Identifier: BSD-3-Clause */
#include "filter.h"

#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* What a program returns for a match. Only its being non-zero matters here. */
#define SNAP_LENGTH 262144
#define KERNEL_DATA 0xfffff000 /* Linux's SKF_AD_OFF */
#define MAX_INSTRUCTIONS (1 << 20)

static uint32_t
find_reach(const struct bpf_insn *program, unsigned int count)
{
	uint64_t reach = 0;

	for (const struct bpf_insn *insn = program; insn < program + count; insn++) {
		const unsigned int kind = BPF_CLASS(insn->code), mode = BPF_MODE(insn->code);

		if (kind != BPF_LD && kind != BPF_LDX)
			continue;
		if (mode == BPF_IND)
			return UINT32_MAX;
		if ((mode == BPF_ABS || mode == BPF_MSH) && insn->k + 4ULL > reach)
			reach = insn->k + 4ULL;
	}
	return reach > UINT32_MAX ? UINT32_MAX : reach;
}

bool
vn_filter_needs_kernel(const struct bpf_insn *program, unsigned int count)
{
	for (const struct bpf_insn *insn = program; insn < program + count; insn++)
		if (BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) == BPF_ABS &&
		    insn->k >= KERNEL_DATA)
			return true;
	return false;
}

struct vn_filter *
vn_filter_load(const struct bpf_insn *program, unsigned int count)
{
	struct vn_filter *filter;

	if (count > MAX_INSTRUCTIONS || !bpf_validate(program, (int)count))
		return NULL;
	filter = calloc(1, sizeof(*filter) + count * sizeof(*program));
	if (!filter)
		return NULL;
	filter->program = memcpy(filter + 1, program, count * sizeof(*program));
	filter->count = count;
	filter->reach = find_reach(program, count);
	filter->run = vn_jit_compile(program, count, &filter->code_size) ?: bpf_filter;
	return filter;
}

struct vn_filter *
vn_filter_compile_for(int link, const char *expression, char *error, size_t error_size)
{
	pcap_t *pcap = pcap_open_dead(link, SNAP_LENGTH);
	struct vn_filter *filter = NULL;
	struct bpf_program program;

	snprintf(error, error_size, "out of memory");
	if (!pcap)
		return NULL;
	if (pcap_compile(pcap, &program, expression, 1, PCAP_NETMASK_UNKNOWN) < 0) {
		snprintf(error, error_size, "%s", pcap_geterr(pcap));
	} else {
		if (vn_filter_needs_kernel(program.bf_insns, program.bf_len))
			snprintf(error, error_size, VN_FILTER_NEEDS_KERNEL);
		else
			filter = vn_filter_load(program.bf_insns, program.bf_len);
		pcap_freecode(&program);
	}
	pcap_close(pcap);
	return filter;
}

struct vn_filter *
vn_filter_compile(const char *expression, char *error, size_t error_size)
{
	return vn_filter_compile_for(DLT_EN10MB, expression, error, error_size);
}

void
vn_filter_free(struct vn_filter *filter)
{
	if (filter && filter->code_size)
		munmap((void *)filter->run, filter->code_size);
	free(filter);
}
