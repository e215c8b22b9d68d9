/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * tcpdump expressions over Ethernet frames. libpcap compiles one to classic BPF, and jit.c turns
 * that into machine code. Where a process may not make code, libpcap's interpreter runs it.
 */
#ifndef VN_FILTER_H
#define VN_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_insn;

/* The arguments are those of libpcap's bpf_filter(), so that either can stand for the other. */
typedef unsigned int vn_filter_fn(const struct bpf_insn *program, const uint8_t *frame,
				  unsigned int len, unsigned int visible);

struct vn_filter {
	vn_filter_fn *run;
	struct bpf_insn *program;
	unsigned int count; /* of instructions */
	uint32_t reach;     /* it reads nothing past this many bytes */
	size_t code_size;   /* 0 if it is interpreted */
};

/* Returns NULL, with libpcap's reason in "error", if the expression is not valid. */
struct vn_filter *vn_filter_compile(const char *expression, char *error, size_t error_size);

/* The same for frames of another kind, by libpcap's DLT_ number. */
struct vn_filter *vn_filter_compile_for(int link, const char *expression, char *error,
					size_t error_size);

/* The same from a program, which is copied. Returns NULL if that is not valid. */
struct vn_filter *vn_filter_load(const struct bpf_insn *program, unsigned int count);

/* Whether it asks for what only a kernel's socket knows, and so could never match. */
#define VN_FILTER_NEEDS_KERNEL "inbound, outbound and ifindex are not in a frame: drop them"
bool vn_filter_needs_kernel(const struct bpf_insn *program, unsigned int count);

/* A test past the "visible" bytes fails. Any number of threads may share a filter. */
static inline bool
vn_filter_match(const struct vn_filter *filter, const uint8_t *frame, uint32_t visible,
		uint32_t len)
{
	return filter->run(filter->program, frame, len, visible) != 0;
}

void vn_filter_free(struct vn_filter *filter);

/* jit.c: for a program that bpf_validate() takes. Returns NULL, or code to munmap(). */
vn_filter_fn *vn_jit_compile(const struct bpf_insn *program, unsigned int count, size_t *size);

#endif
