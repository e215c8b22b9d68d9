/* SPDX-License-Identifier: BSD-3-Clause */
#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/memfd.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "descriptors.h"

#define PAGE 4096
#define HUGE_PAGE (2UL << 20)

/* Without the write seal, a holder could punch a hole that faults when pages run out. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE)

static void
prefer_node(void *address, size_t size, int node)
{
	unsigned long mask[1024 / 64] = {0};

	mask[node / 64] = 1UL << (node % 64);
	/* Only a preference: containers often forbid the call, and the link works without it. */
	syscall(SYS_mbind, address, size, MPOL_PREFERRED, mask, sizeof(mask) * 8 + 1, 0);
}

/* Shared hugepages are reserved by their first mapping, and stay so with the file. */
static bool
can_map(int fd, size_t size, int protection)
{
	void *trial = mmap(NULL, size, protection, MAP_SHARED, fd, 0);

	return trial != MAP_FAILED && munmap(trial, size) == 0;
}

/* A failed MAP_FIXED can leave a hole, which another thread may own by now. */
static void
unmap_around(struct vecring_memory *memory, uint8_t *hole)
{
	uint8_t *start = memory->reservation, *after = hole + memory->block_size;

	munmap(start, hole - start);
	munmap(after, start + memory->reserved - after);
	*memory = (struct vecring_memory){0};
}

static int
map_blocks(struct vecring_memory *memory, int fd, size_t block_size, unsigned int blocks,
	   int protection)
{
	const size_t size = 2 * block_size * blocks;
	/* Smaller blocks are never hugepages, and packed together they share page tables. */
	const size_t slack = block_size < HUGE_PAGE ? 0 : HUGE_PAGE - PAGE;
	uint8_t *reservation;
	int ret;

	if (!can_map(fd, block_size * blocks, protection))
		return -errno;
	reservation = mmap(NULL, size + slack, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (reservation == MAP_FAILED)
		return -errno;
	memory->reservation = reservation;
	memory->reserved = size + slack;
	memory->base = reservation + (-(uintptr_t)reservation & slack);
	memory->block_size = block_size;

	for (size_t i = 0; i < 2UL * blocks; i++) {
		if (mmap(memory->base + i * block_size, block_size, protection,
			 MAP_SHARED | MAP_FIXED, fd, (off_t)(i / 2 * block_size)) == MAP_FAILED) {
			ret = -errno;
			unmap_around(memory, memory->base + i * block_size);
			return ret;
		}
	}
	/* A child of the application would keep the pages long after the connection. */
	madvise(memory->base, size, MADV_DONTFORK);
	return 0;
}

/* A finite limit may be just what the application needs for its NICs. */
static bool
may_lock(void)
{
	struct rlimit limit;

	return geteuid() == 0 ||
	       (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
}

/*
 * Fault the pages in now, on Linux 5.14 and up: a shortage is an error here, but SIGBUS later. Lock
 * a peer's, or its own memory limit could have them swapped out under a worker.
 *
 * Each step is short, since it holds the lock that all of the process's mappings share. Of a
 * block's second copy only the start is ever busy.
 */
static int
populate(const struct vecring_memory *memory, unsigned int blocks, bool own)
{
	const size_t step = memory->block_size < HUGE_PAGE ? memory->block_size : HUGE_PAGE;
	const bool lock = !own && may_lock();

	for (unsigned int i = 0; i < blocks; i++) {
		uint8_t *block = vecring_memory_block(memory, i);

		for (size_t at = 0; at <= memory->block_size; at += step) {
			if (madvise(block + at, step,
				    own ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) < 0 &&
			    errno != EINVAL)
				return -errno;
			if (lock && at < memory->block_size)
				mlock(block + at, step);
		}
	}
	return 0;
}

static int
map(struct vecring_memory *memory, int fd, size_t block_size, unsigned int blocks, bool own,
    int node)
{
	int ret;

	vecring_fork_lock();
	ret = map_blocks(memory, fd, block_size, blocks, own ? PROT_READ | PROT_WRITE : PROT_READ);
	vecring_fork_unlock();
	if (ret < 0)
		return ret;
	if (node >= 0)
		prefer_node(memory->base, 2 * block_size * blocks, node);
	ret = populate(memory, blocks, own);
	if (ret < 0)
		vecring_memory_unmap(memory);
	return ret;
}

static int
create(struct vecring_memory *memory, size_t block_size, unsigned int blocks, int node, bool huge)
{
	const unsigned int flags =
		MFD_CLOEXEC | MFD_ALLOW_SEALING | (huge ? MFD_HUGETLB | MFD_HUGE_2MB : 0);
	int fd, ret;

	vecring_fork_lock();
	fd = vecring_fd_track(memfd_create("vecring", flags));
	ret = -errno;
	vecring_fork_unlock();
	if (fd < 0)
		return ret;
	if (ftruncate(fd, (off_t)(block_size * blocks)) < 0)
		ret = -errno;
	else
		ret = map(memory, fd, block_size, blocks, true, node);
	/* The peer insists on this, and an older kernel has not done it in mapping. */
	if (ret == 0 && fallocate(fd, 0, 0, (off_t)(block_size * blocks)) < 0)
		ret = -errno;
	/* The seal spares mappings that exist already, which leaves ours the only writable one. */
	if (ret == 0 && fcntl(fd, F_ADD_SEALS, SEALS | F_SEAL_SEAL) < 0)
		ret = -errno;
	if (ret < 0) {
		vecring_memory_unmap(memory);
		vecring_fd_close(fd);
		return ret;
	}
	memory->huge = huge;
	return fd;
}

int
vecring_memory_create(struct vecring_memory *memory, size_t block_size, unsigned int blocks,
		      int node, struct vecring_error *error)
{
	int fd = -1;

	if (block_size % HUGE_PAGE == 0)
		fd = create(memory, block_size, blocks, node, true);
	if (fd < 0)
		fd = create(memory, block_size, blocks, node, false);
	if (fd < 0)
		return vecring_fail(error, -fd, "cannot make %zu KiB of shared memory: %s",
				    block_size * blocks / 1024, strerror(-fd));
	return fd;
}

/* Reading a hole would allocate the page, at our cost and for the peer to keep. */
static bool
has_holes(int fd, struct stat *file)
{
	/* Pages past the end are counted too, and could hide holes. Setting the size drops them. */
	if (ftruncate(fd, file->st_size) < 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return true;
	return fstat(fd, file) < 0 || file->st_blocks * 512 < file->st_size;
}

int
vecring_memory_import(struct vecring_memory *memory, int fd, size_t block_size, unsigned int blocks,
		      struct vecring_error *error)
{
	/* Seals first: only a memfd has them, and after them its size cannot change. */
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs file_system;
	struct stat file;
	int ret;

	if (seals < 0 || (seals & SEALS) != SEALS)
		return vecring_fail(error, EPROTO, "the peer's memory is not sealed");
	if (fstat(fd, &file) < 0 || (size_t)file.st_size != block_size * blocks)
		return vecring_fail(error, EPROTO,
				    "the peer's memory is not the %zu bytes it announced",
				    block_size * blocks);
	if (has_holes(fd, &file))
		return vecring_fail(error, EPROTO, "the peer's memory is not all allocated");
	ret = map(memory, fd, block_size, blocks, false, -1);
	if (ret < 0)
		return vecring_fail(error, -ret, "cannot map the peer's memory: %s",
				    strerror(-ret));
	memory->huge = fstatfs(fd, &file_system) == 0 && file_system.f_type == HUGETLBFS_MAGIC;
	return 0;
}

void
vecring_memory_unmap(struct vecring_memory *memory)
{
	if (memory->reservation)
		munmap(memory->reservation, memory->reserved);
	*memory = (struct vecring_memory){0};
}
