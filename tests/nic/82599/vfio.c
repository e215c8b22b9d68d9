/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What DPDK asks of the kernel's vfio-pci. SYSFS_PCI_DEVICES names a made-up directory of devices,
 * in which each also has a link to its cable, the end that it is, and its MAC address.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

#define VF_DEVICE_ID 0x10ed
#define REGION(index) ((off_t)(index) << 40)

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The made-up root holds VFIO's own files too. */
static const char *
redirect(const char *path, char buffer[PATH_MAX])
{
	const char *devices = getenv("SYSFS_PCI_DEVICES");

	if (!devices ||
	    !(starts_with(path, "/dev/vfio/") || starts_with(path, "/sys/module/vfio") ||
	      strcmp(path, "/sys/kernel/iommu_groups") == 0))
		return path;
	snprintf(buffer, PATH_MAX, "%s/../../../..%s", devices, path);
	return buffer;
}

EXPORT int
stat64(const char *restrict path, struct stat64 *restrict status)
{
	return REAL(stat64)(redirect(path, (char[PATH_MAX]){0}), status);
}

EXPORT DIR *
opendir(const char *path)
{
	return REAL(opendir)(redirect(path, (char[PATH_MAX]){0}));
}

/* As with VFIO, only one process at a time can have a group. */
EXPORT int
open64(const char *path, int flags, ...)
{
	va_list values;

	va_start(values, flags);
	const mode_t mode = va_arg(values, mode_t);
	va_end(values);

	const int fd = REAL(open64)(redirect(path, (char[PATH_MAX]){0}), flags, mode);

	if (fd >= 0 && starts_with(path, "/dev/vfio/") && strcmp(path, "/dev/vfio/vfio") != 0 &&
	    flock(fd, LOCK_EX | LOCK_NB) < 0) {
		close(fd);
		errno = EBUSY;
		return -1;
	}
	return fd;
}

static int
open_attribute(const struct nic *nic, const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("SYSFS_PCI_DEVICES"), nic->address, name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		model_fail("cannot open %s: %s", path, strerror(errno));
	return fd;
}

static uint64_t
read_number(const struct nic *nic, const char *name)
{
	const int fd = open_attribute(nic, name);
	char text[32] = "";

	if (read(fd, text, sizeof(text) - 1) <= 0)
		model_fail("%s has no %s", nic->address, name);
	close(fd);
	return strtoull(text, NULL, 0);
}

static struct nic *
find_or_add(const char *address)
{
	struct nic *nic;

	for (unsigned int i = 0; i < model.count; i++)
		if (strcmp(model.nics[i]->address, address) == 0)
			return model.nics[i];
	nic = model.count < MAX_NICS ? calloc(1, sizeof(*nic)) : NULL;
	if (!nic)
		model_fail("no room for %s", address);
	snprintf(nic->address, sizeof(nic->address), "%s", address);

	const uint64_t mac = read_number(nic, "mac");

	cable_attach(nic, open_attribute(nic, "cable"), read_number(nic, "cable_end"));
	for (int i = 0; i < 6; i++)
		nic->mac[i] = mac >> (40 - 8 * i);
	nic->function =
		read_number(nic, "device") == VF_DEVICE_ID ? &virtual_function : &physical_function;
	return model.nics[model.count++] = nic;
}

/* A sparse file has the regions at their offsets, so that configuration space needs no more. */
static int
open_device(const char *address)
{
	struct nic *nic = find_or_add(address);

	nic->device_fd = memfd_create(address, MFD_CLOEXEC);
	if (ftruncate(nic->device_fd,
		      REGION(VFIO_PCI_CONFIG_REGION_INDEX) + PCI_CFG_SPACE_EXP_SIZE))
		model_fail("cannot make the registers: %s", strerror(errno));
	nic->registers =
		mmap(NULL, BAR_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, nic->device_fd, 0);
	if (nic->registers == MAP_FAILED)
		model_fail("cannot map the registers: %s", strerror(errno));
	memset(nic->vector_fds, -1, sizeof(nic->vector_fds));
	return nic->device_fd;
}

static struct nic *
nic_of(int fd)
{
	for (unsigned int i = 0; i < model.count; i++)
		if (model.nics[i]->registers && model.nics[i]->device_fd == fd)
			return model.nics[i];
	return NULL;
}

/* VFIO keeps its own references, so the program may close its descriptors. */
static void
set_vectors(struct nic *nic, const int *fds, unsigned int count)
{
	for (unsigned int i = 0; i < VECTORS; i++) {
		if (nic->vector_fds[i] >= 0)
			close(nic->vector_fds[i]);
		nic->vector_fds[i] = i < count ? fcntl(fds[i], F_DUPFD_CLOEXEC, 0) : -1;
	}
}

static int
serve_device(struct nic *nic, unsigned long request, void *argument)
{
	struct vfio_device_info *device = argument;
	struct vfio_region_info *region = argument;
	struct vfio_irq_info *irq = argument;
	const struct vfio_irq_set *set = argument;

	switch (request) {
	case VFIO_DEVICE_GET_INFO:
		device->flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET;
		device->num_regions = VFIO_PCI_NUM_REGIONS;
		device->num_irqs = VFIO_PCI_NUM_IRQS;
		return 0;
	case VFIO_DEVICE_GET_REGION_INFO:
		region->offset = REGION(region->index);
		region->size = region->index == VFIO_PCI_BAR0_REGION_INDEX ? BAR_SIZE
			       : region->index == VFIO_PCI_CONFIG_REGION_INDEX
				       ? PCI_CFG_SPACE_EXP_SIZE
				       : 0;
		region->flags = region->size == BAR_SIZE ? VFIO_REGION_INFO_FLAG_MMAP : 0;
		return 0;
	case VFIO_DEVICE_GET_IRQ_INFO:
		irq->flags = VFIO_IRQ_INFO_EVENTFD;
		irq->count = VECTORS;
		return 0;
	case VFIO_DEVICE_SET_IRQS:
		if (set->index == VFIO_PCI_MSIX_IRQ_INDEX)
			set_vectors(nic, (const int *)set->data, set->count);
		return 0;
	case VFIO_DEVICE_RESET:
		nic->function->reset(nic);
		return 0;
	default:
		model_fail("%s: ioctl %#lx is not modelled", nic->address, request);
	}
}

static int
serve(int fd, unsigned long request, void *argument)
{
	const struct vfio_iommu_type1_dma_map *map = argument;
	const struct vfio_iommu_type1_dma_unmap *unmap = argument;

	if (nic_of(fd))
		return serve_device(nic_of(fd), request, argument);
	switch (request) {
	case VFIO_GET_API_VERSION:
		return VFIO_API_VERSION;
	case VFIO_CHECK_EXTENSION:
		return (uint32_t)(uintptr_t)argument == VFIO_TYPE1_IOMMU;
	case VFIO_SET_IOMMU:
		iommu_clear();
		return 0;
	case VFIO_IOMMU_MAP_DMA:
		iommu_map(map->iova, map->vaddr, map->size);
		return 0;
	case VFIO_IOMMU_UNMAP_DMA:
		iommu_unmap(unmap->iova, unmap->size);
		return 0;
	case VFIO_GROUP_GET_STATUS:
		((struct vfio_group_status *)argument)->flags = VFIO_GROUP_FLAGS_VIABLE;
		return 0;
	case VFIO_GROUP_SET_CONTAINER:
		return 0;
	case VFIO_GROUP_GET_DEVICE_FD:
		return open_device(argument);
	default:
		model_fail("ioctl %#lx is not modelled", request);
	}
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	va_list values;
	int ret;

	va_start(values, request);
	void *argument = va_arg(values, void *);
	va_end(values);

	if (_IOC_TYPE(request) != VFIO_TYPE)
		return REAL(ioctl)(fd, request, argument);
	model_lock();
	ret = serve(fd, request, argument);
	model_unlock();
	return ret;
}

EXPORT void *
mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	struct nic *nic = nic_of(fd);
	void *memory = REAL(mmap64)(address, size, nic ? PROT_NONE : protection, flags, fd, offset);

	if (nic && memory != MAP_FAILED) {
		model_lock();
		nic->function->reset(nic);
		nic->bar = memory;
		trap_install();
		engine_start();
		model_unlock();
	}
	return memory;
}

/* DPDK has let go of the device. */
EXPORT int
munmap(void *address, size_t size)
{
	for (unsigned int i = 0; address && i < model.count; i++) {
		struct nic *nic = model.nics[i];

		if (nic->bar != address)
			continue;
		model_lock();
		nic->function->reset(nic);
		nic->near->on = false;
		set_vectors(nic, NULL, 0);
		REAL(munmap)(nic->registers, BAR_SIZE);
		nic->bar = NULL;
		nic->registers = NULL;
		model_unlock();
	}
	return REAL(munmap)(address, size);
}
