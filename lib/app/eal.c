/* SPDX-License-Identifier: BSD-3-Clause */
#include "eal.h"

#include <fcntl.h>
#include <linux/mman.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_eal.h>
#ifdef RTE_LIB_PDUMP
#include <rte_pdump.h>
#endif

#include "placement.h"
#include "ports/ethdev/drivers.h"
#include "util/log_writer.h"
#include "util/scripts.h"

/* Enough for the EAL and a usual pool. A larger pool makes do with ordinary pages if it must. */
#define HUGE_NEEDED (24 << 20)
#define LARGEST_HEAP (1 << 30)
#define NO_HUGEPAGES "VECNET_NO_HUGEPAGES"

/* The EAL keeps pointers into its arguments, and reorders the array that it is given. */
static struct vn_words arguments;

/* We chose hugepages, and could do without. */
static bool hugepages_optional;

__attribute__((format(printf, 1, 2))) static bool
add(const char *format, ...)
{
	va_list values;
	char *word;

	va_start(values, format);
	int len = vasprintf(&word, format, values);
	va_end(values);
	if (len < 0)
		return false;

	bool added = vn_words_add(&arguments, word, len);

	free(word);
	return added;
}

/* Whether the user gave this option, with or without its value attached. */
static bool
user_gave(const struct vn_settings *settings, const char *option)
{
	for (int i = 0; i < settings->eal.count; i++)
		if (strncmp(settings->eal.word[i], option, strlen(option)) == 0)
			return true;
	return false;
}

static bool
eal_chooses_cpus(const struct vn_settings *settings)
{
	return user_gave(settings, "-l") || user_gave(settings, "-c") ||
	       user_gave(settings, "--lcores");
}

int
vn_eal_validate(const struct vn_settings *settings)
{
	if (CPU_COUNT(&settings->cpus) > 0 && eal_chooses_cpus(settings))
		return vn_bad_option("cpus",
				     "--cpus and the EAL's -l, -c or --lcores both choose CPUs: "
				     "keep one");
	if (settings->instance && user_gave(settings, "--file-prefix"))
		return vn_bad_option(
			"instance",
			"--instance and the EAL's --file-prefix both name the instance: "
			"keep one");
	return 0;
}

/* Reserving them is the only true test: limits of a cgroup or cpuset do not show in sysfs. */
static bool
can_have_hugepages(int size_flag, size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | size_flag, -1, 0);

	if (pages == MAP_FAILED)
		return false;

	bool usable = madvise(pages, size, MADV_POPULATE_WRITE) == 0 || errno == EINVAL;

	munmap(pages, size);
	return usable;
}

/* What keeps the EAL from using hugepages even where they are free, or NULL. */
static const char *
obstacle_to_hugepages(void)
{
	struct rlimit limit;

	if (getenv(NO_HUGEPAGES))
		return NO_HUGEPAGES " is set: unset it";
	/* It asks each new page's node. */
	if (syscall(SYS_get_mempolicy, NULL, NULL, 0, NULL, 0) < 0 && errno != ENOSYS)
		return "a seccomp profile denies get_mempolicy(): allow it, or add CAP_SYS_NICE";
	/* It keeps the pages in one file, which it grows. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < LARGEST_HEAP)
		return "files are limited in size: raise ulimit -f";
	return NULL;
}

/* Pinned workers have a CPU each. Lcores count from 0 whatever the CPUs' numbers. */
static bool
add_lcores(const struct vn_placement *placement)
{
	char list[CPU_SETSIZE * sizeof("1023@1023,")];
	int len = 0, count = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &placement->cpus))
			continue;
		if (placement->pinned)
			len += sprintf(list + len, ",%d@%d", count, cpu);
		else
			len += sprintf(list + len, ",%d", cpu);
		count++;
	}
	if (placement->pinned)
		return add("--lcores=%s", list + 1);
	return add("--lcores=(0-%d)@(%s)", RTE_MIN(count, (int)placement->workers) - 1, list + 1);
}

static int
choose_arguments(const struct vn_runtime *rt, const struct vn_placement *placement)
{
	const struct vn_sections *ports = &rt->settings.ports;
	const char *obstacle = obstacle_to_hugepages();
	bool huge = !obstacle && can_have_hugepages(MAP_HUGE_2MB, HUGE_NEEDED), pci = false;
	bool added = add_lcores(placement) && add("--log-level=lib.*:error") &&
		     add("--log-level=pmd.*:notice") && add("--log-level=pmd.net.vecring:info");

	for (unsigned int i = 0; i < ports->count; i++) {
		const struct vn_port_spec *spec = ports->section[i]->parsed;

		if (!spec->type->traits.needs_dma)
			continue;
		pci = true;
		added &= add("--allow=%s%s%s", spec->name, spec->arguments[0] ? "," : "",
			     spec->arguments);
	}
	/* It is worth a try even so, and the EAL's own error does not name this cause. */
	if (pci && obstacle)
		vn_log("a PCI port needs hugepages, so trying them although %s", obstacle);
	/* A whole gigabyte is worth taking only for a NIC. */
	if (pci && !huge && !obstacle && !can_have_hugepages(MAP_HUGE_1GB, 1 << 30))
		return vn_failure("a PCI port needs hugepages, and none are free: run "
				  "'%s/setup-hugepages.sh --pages 512' as root",
				  vn_scripts());
	hugepages_optional = huge && !pci;
	if (!pci)
		added &= add("--no-pci");
	if (rt->physical_addresses && (pci || huge))
		added &= add("--iova-mode=pa");
	else if (!pci)
		added &= add("--iova-mode=va");
	if (pci || huge)
		added &= add("--in-memory") && add("--single-file-segments");
	else
		added &= add("--no-huge") && add("--no-shconf");
	/* Only the pages that are used cost anything. */
	if (!pci && !huge && rt->large_heap)
		added &= add("-m1024");
	return added ? 0 : vn_failure("out of memory");
}

/* Enough to plan with. It takes no device or hugepage, and can make no directory. */
static int
choose_for_check(const struct vn_placement *placement)
{
	setenv("RUNTIME_DIRECTORY", "/dev/null", 1);
	return add_lcores(placement) && add("--log-level=lib.*:critical") && add("--no-pci") &&
			       add("--no-huge") && add("--no-shconf") && add("--no-telemetry")
		       ? 0
		       : vn_failure("out of memory");
}

static int
pass_arguments(const struct vn_runtime *rt, const struct vn_placement *placement)
{
	const struct vn_settings *settings = &rt->settings;
	bool added = true;

	for (int i = 0; i < settings->eal.count; i++)
		added &= add("%s", settings->eal.word[i]);
	if (rt->physical_addresses && !user_gave(settings, "--iova-mode") &&
	    !user_gave(settings, "--no-huge"))
		added &= add("--iova-mode=pa");
	if (placement->pinned)
		added &= add_lcores(placement);
	return added ? 0 : vn_bad_input("too many EAL arguments: use under %d", VN_MAX_WORDS - 8);
}

static int
name_instance(struct vn_runtime *rt)
{
	struct vn_instance *instance = &rt->instance;
	int ret;

	if (rt->settings.instance)
		snprintf(instance->name, sizeof(instance->name), "%s", rt->settings.instance);
	else if (!rt->settings.has_eal)
		snprintf(instance->name, sizeof(instance->name), "vecnet-%s-%d",
			 rt->app->schema.name, getpid());
	else
		return 0; /* the EAL's rules apply, as in any DPDK program */
	ret = vn_instance_claim(instance);
	if (ret < 0)
		return ret;
	if (!add("--file-prefix=%s", instance->name) ||
	    (instance->directory[0] == '\0' && !add("--no-telemetry")))
		return vn_bad_input("too many EAL arguments: use under %d", VN_MAX_WORDS - 8);
	return 0;
}

/* Others can take the pages that we have just seen free, and the EAL starts only once in a process.
 */
static int
restart_without_hugepages(struct vn_runtime *rt)
{
	if (vn_output_restore()) {
		vn_log("the free hugepages have been taken: starting again with ordinary pages");
		vn_log_flush();
		vn_instance_release(&rt->instance);
		sched_setaffinity(0, sizeof(rt->allowed_cpus), &rt->allowed_cpus);
		setenv(NO_HUGEPAGES, "1", 1);
		execv(realpath("/proc/self/exe", (char[PATH_MAX]){0}) ?: rt->argv[0], rt->argv);
	}
	return vn_failure(
		"the free hugepages were taken as the EAL started: run it again, or set " NO_HUGEPAGES
		"=1");
}

/* The EAL loads its drivers before it reads --vdev, so this is known after it has refused one. */
static int
check_drivers(const struct vn_words *eal)
{
	for (int i = 0; i < eal->count; i++) {
		const bool attached = strncmp(eal->word[i], "--vdev=", strlen("--vdev=")) == 0;
		const char *device = eal->word[i] + (attached ? strlen("--vdev=") : 0);

		if ((attached || (i > 0 && strcmp(eal->word[i - 1], "--vdev") == 0)) &&
		    vn_driver_package(device))
			return vn_bad_input(
				"--vdev '%s': DPDK's driver for it is missing: install the package %s",
				device, vn_driver_package(device));
	}
	return 0;
}

static int
start(struct vn_runtime *rt)
{
	const struct vn_settings *settings = &rt->settings;
	struct vn_words reordered = arguments;
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC), used, error;

	/* After an error the EAL prints pages of usage, which would bury the line that names it. */
	if (!user_gave(settings, "-h") && !user_gave(settings, "--help"))
		dup2(null, STDOUT_FILENO);
	close(null);
	optind = 0;
	used = rte_eal_init(reordered.count, reordered.word);
	error = rte_errno;
	fflush(stdout);
	dup2(STDERR_FILENO, STDOUT_FILENO);

	if (used >= 0 && used < reordered.count - 1)
		return vn_bad_input("'%s' is not an EAL option: move it after the '--'",
				    reordered.word[used + 1]);
	if (used >= 0)
		return 0;
	if (hugepages_optional)
		return restart_without_hugepages(rt);
	if (error == ENODEV && check_drivers(&settings->eal) < 0)
		return -VN_INVALID;
	if (settings->has_eal && (error == EINVAL || error == ENODEV || error == ENOTSUP))
		return vn_bad_input("the EAL refused its arguments, as it says above. Only its own "
				    "go before the '--'; '--help --' lists them");
	return vn_failure(
		"the EAL could not start, as it says above%s",
		settings->has_eal
			? ". With no hugepages, add --no-huge, or with no mount of them, --in-memory; "
			  "beside another DPDK program, add --file-prefix=NAME"
			: "");
}

/* It takes 2 MiB, so only where a secondary process could attach. */
static void
serve_pdump(const struct vn_settings *settings __rte_unused)
{
#ifdef RTE_LIB_PDUMP
	if (settings->has_eal && rte_eal_has_hugepages() && !user_gave(settings, "--in-memory") &&
	    !user_gave(settings, "--no-shconf"))
		rte_pdump_init();
#endif
}

int
vn_eal_start(struct vn_runtime *rt)
{
	struct vn_placement placement = {0};
	int ret = eal_chooses_cpus(&rt->settings) ? 0 : vn_placement_choose(rt, &placement);

	add("vecnet-%s", rt->app->schema.name);
	if (ret == 0 && rt->settings.check)
		return choose_for_check(&placement) ?: start(rt);
	if (ret == 0)
		ret = rt->settings.has_eal ? pass_arguments(rt, &placement)
					   : choose_arguments(rt, &placement);
	if (ret == 0)
		ret = name_instance(rt);
	if (ret == 0)
		ret = start(rt);
	if (ret < 0)
		return ret;
	vn_placement_claim();
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return vn_bad_input("cannot run as a secondary process: drop --proc-type");
	serve_pdump(&rt->settings);
	if (rt->instance.name[0] == '\0')
		snprintf(rt->instance.name, sizeof(rt->instance.name), "%s",
			 basename(rte_eal_get_runtime_dir()));
	return 0;
}
