/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A port's end of its cable. When a program is killed, VFIO resets its NIC and the link goes down.
 * Here the other end must notice that, so each port holds a lock that ends with its process.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model.h"

#define CHECK_NS 10000000

static struct flock
lock_of(const struct nic *nic, const struct end *end, short type)
{
	return (struct flock){.l_type = type, .l_start = end - nic->cable->ends, .l_len = 1};
}

void
cable_attach(struct nic *nic, int fd, unsigned int end)
{
	nic->cable = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (nic->cable == MAP_FAILED)
		model_fail("%s: cannot map its cable: %s", nic->address, strerror(errno));
	nic->cable_fd = fd;
	nic->near = &nic->cable->ends[end];
	nic->far = &nic->cable->ends[!end];

	const struct flock lock = lock_of(nic, nic->near, F_RDLCK);

	fcntl(fd, F_OFD_SETLKW, &lock);
	nic->near->is_port = true;
}

void
cable_watch_far_end(struct nic *nic, uint64_t now)
{
	struct flock lock = lock_of(nic, nic->far, F_WRLCK);

	if (now - nic->far_checked_at < CHECK_NS)
		return;
	nic->far_checked_at = now;
	if (!nic->far->is_port || !nic->far->on || fcntl(nic->cable_fd, F_OFD_SETLK, &lock) < 0)
		return;
	nic->far->on = false;
	nic->far->taken = nic->far->written;
	lock.l_type = F_UNLCK;
	fcntl(nic->cable_fd, F_OFD_SETLK, &lock);
}
