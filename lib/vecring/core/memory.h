/* SPDX-License-Identifier: BSD-3-Clause */

/* Shared memory that only its owner can write, and that nobody can resize or punch holes in. */
#ifndef VECRING_MEMORY_H
#define VECRING_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "error.h"

/* Equal blocks, each mapped twice in a row so that reading past its end continues at its start. */
struct vecring_memory {
	void *reservation;
	size_t reserved;
	uint8_t *base;
	size_t block_size;
	bool huge;
};

/*
 * Make this side's memory: in 2 MB pages if the blocks are that big and the machine has some,
 * and on "node" if that is not -1. Returns a negative errno, or a sealed descriptor for
 * vecring_fd_close().
 */
int vecring_memory_create(struct vecring_memory *memory, size_t block_size, unsigned int blocks,
			  int node, struct vecring_error *error);

/* Check the peer's descriptor and map it read-only. -EPROTO means that it failed the checks. */
int vecring_memory_import(struct vecring_memory *memory, int fd, size_t block_size,
			  unsigned int blocks, struct vecring_error *error);

void vecring_memory_unmap(struct vecring_memory *memory);

static inline void *
vecring_memory_block(const struct vecring_memory *memory, unsigned int index)
{
	return memory->base + 2 * memory->block_size * index;
}

#endif
