/* SPDX-License-Identifier: BSD-3-Clause */
#include "display.h"

#include "sched/timer.h"
#include "util/scale.h"
#include "util/text.h"

#define ROW "%-4s %-4s %9s %9s %9s %9s %9s  %s"
#define ROW_SIZE 256
#define MAX_ROWS 128

/* Any more busy ports get one line together, so that a large switch does not flood its log. */
#define MAX_LINES 32

static struct {
	struct vn_timer timer;
	const struct vn_runtime *rt;
	uint64_t shown_at; /* in counted time */
} display;

struct rates {
	struct vn_scaled rx_pps, rx_bps, tx_pps, tx_bps, drops;
};

/* Since the last call for this port. */
static struct rates
take_rates(struct vn_port *port, double per_second)
{
	const struct vn_snapshot before = port->shown;
	double change[VN_FIRST_DROP];

	vn_stats_read(&port->stats, &port->shown);
	for (vn_counter_t counter = 0; counter < VN_FIRST_DROP; counter++)
		change[counter] = (double)(port->shown.counts[counter] - before.counts[counter]);
	return (struct rates){
		vn_scale(change[VN_RX_PACKETS] * per_second),
		vn_scale(change[VN_RX_BYTES] * per_second * 8),
		vn_scale(change[VN_TX_PACKETS] * per_second),
		vn_scale(change[VN_TX_BYTES] * per_second * 8),
		vn_scale((double)vn_snapshot_drops(&port->shown)),
	};
}

/* Most ports of a large switch are idle, and formatting their rates would be most of the work. */
static bool
has_changed(const struct vn_port *port)
{
	struct vn_snapshot now;

	vn_stats_read(&port->stats, &now);
	return memcmp(&now, &port->shown, sizeof(now)) != 0;
}

/* A row that wrapped would throw the redrawing off by a line. */
static char *
end_row(char *row, unsigned int columns)
{
	vn_make_printable(row, "");
	row += RTE_MIN(strlen(row), (size_t)columns - 1);
	return stpcpy(row, "\n");
}

static void
draw_table(double per_second, unsigned int columns, unsigned int rows)
{
	char table[MAX_ROWS * (ROW_SIZE + 1)], *row = table, number[16];
	unsigned int ports = 0;

	snprintf(row, ROW_SIZE, ROW, "port", "link", "rx pps", "rx bit/s", "tx pps", "tx bit/s",
		 "dropped", "name");
	row = end_row(row, columns);
	VN_FOREACH_PORT (port) {
		/* Rows that scrolled away could not be redrawn. Three are for other lines. */
		if (++ports + 3 > rows) {
			vn_stats_read(&port->stats, &port->shown);
			continue;
		}

		const struct rates rates = take_rates(port, per_second);

		snprintf(number, sizeof(number), "%u", port->number);
		snprintf(row, ROW_SIZE, ROW, number,
			 port->carrier         ? "up"
			 : vn_port_waits(port) ? "wait"
					       : "down",
			 rates.rx_pps.text, rates.rx_bps.text, rates.tx_pps.text, rates.tx_bps.text,
			 rates.drops.text, port->title);
		row = end_row(row, columns);
	}
	if (ports + 3 > rows && rows > 3) {
		snprintf(row, ROW_SIZE, "and %u more: see vecnet-ctl top", ports + 3 - rows);
		end_row(row, columns);
	}
	vn_log_redraw(table);
}

/* An idle service must not fill its log. */
static void
log_busy_ports(double per_second)
{
	unsigned int busy = 0;

	VN_FOREACH_PORT (port) {
		if (!has_changed(port))
			continue;

		const struct rates rates = take_rates(port, per_second);

		if (++busy <= MAX_LINES)
			vn_log("%s: rx %s pps %s bit/s, tx %s pps %s bit/s, %s dropped",
			       port->title, rates.rx_pps.text, rates.rx_bps.text, rates.tx_pps.text,
			       rates.tx_bps.text, rates.drops.text);
	}
	if (busy > MAX_LINES)
		vn_log("and %u more ports are busy: see vecnet-ctl top", busy - MAX_LINES);
}

static void
show_rates(struct vn_timer *timer __rte_unused)
{
	const uint64_t before = display.shown_at, now = vn_counted_time(display.rt);
	unsigned int columns, rows;

	display.shown_at = now;
	if (now <= before)
		return;
	if (vn_log_screen(&columns, &rows))
		draw_table((double)VN_SECOND / (double)(now - before), columns,
			   RTE_MIN(rows, (unsigned int)MAX_ROWS));
	else
		log_busy_ports((double)VN_SECOND / (double)(now - before));
}

void
vn_display_start(const struct vn_runtime *rt)
{
	display.rt = rt;
	display.timer =
		(struct vn_timer){.run = show_rates, .period = rt->settings.stats_period, .fd = -1};
	if (display.timer.period)
		vn_timer_add(&display.timer);
}

/* "owner" is the port's name, or NULL. */
static void
display_group(const struct vn_group *group, const char *owner)
{
	uint64_t values[VN_GROUP_SIZE];
	char list[512];
	bool used = false;
	int len = 0;

	vn_group_read(group, values);
	for (unsigned int i = 0; group->names[i]; i++) {
		len += sprintf(list + len, ", %s %" PRIu64, group->names[i], values[i]);
		used |= values[i] > 0;
	}
	if (!used && group->quiet)
		return;
	if (group->key)
		vn_log("%s: %s %s: %s", group->interface, group->section, group->key, list + 2);
	else
		vn_log("%s: %s", group->interface ?: owner ?: group->section, list + 2);
}

void
vn_display_port(const struct vn_port *port)
{
	char list[VN_MAX_COUNTERS * 48] = "";
	struct vn_snapshot snapshot;
	const uint64_t *counts = snapshot.counts;
	int len = 0;

	vn_stats_read(&port->stats, &snapshot);
	for (vn_counter_t drop = VN_FIRST_DROP; drop < vn_counter_count; drop++)
		if (counts[drop] > 0)
			len += sprintf(list + len, ", %s %" PRIu64, vn_counter_names[drop],
				       counts[drop]);
	vn_log("%s: received %" PRIu64 " frames (%" PRIu64 " bytes), sent %" PRIu64 " (%" PRIu64
	       " bytes), dropped %" PRIu64 "%s",
	       port->title, counts[VN_RX_PACKETS], counts[VN_RX_BYTES], counts[VN_TX_PACKETS],
	       counts[VN_TX_BYTES], vn_snapshot_drops(&snapshot), list);
}

void
vn_display_totals(const struct vn_runtime *rt)
{
	VN_FOREACH_PORT (port)
		vn_display_port(port);
	VN_FOREACH_PORT (port)
		VN_FOREACH_GROUP (group, &port->stats)
			display_group(group, port->title);
	VN_FOREACH_GROUP (group, &rt->stats)
		display_group(group, NULL);
}

void
vn_zero_counters(struct vn_runtime *rt)
{
	VN_FOREACH_PORT (port) {
		vn_stats_zero(&port->stats);
		port->shown = (struct vn_snapshot){0};
	}
	vn_stats_zero(&rt->stats);
	rt->removed_ports = 0;
	rt->removed = (struct vn_snapshot){0};
	rt->zeroed += vn_counted_time(rt);
	display.shown_at = 0;
}
