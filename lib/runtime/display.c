/* SPDX-License-Identifier: BSD-3-Clause */

/* Counters for people: a table redrawn on a terminal, and plain lines anywhere else. */
#include "common/scale.h"
#include "common/text.h"
#include "runtime.h"

#define ROW "%-4s %-4s %9s %9s %9s %9s %9s  %s"
#define ROW_SIZE 256

struct rates {
	struct vn_scaled rx_pps, rx_bps, tx_pps, tx_bps, drops;
};

static struct rates
port_rates(const struct vn_snapshot *before, const struct vn_snapshot *now, unsigned int port)
{
	static const uint64_t none[VN_COUNTERS];
	double per_second = (double)VN_SECOND / (double)(now->time - before->time);
	const uint64_t *from = before->ports[port], *to = now->ports[port];

	/* Counts that have fallen are those of a new port in an old one's place. */
	for (unsigned int i = 0; i < VN_FIRST_DROP; i++)
		if (from[i] > to[i])
			from = none;
	return (struct rates){
		vn_scale((double)(to[VN_RX_PACKETS] - from[VN_RX_PACKETS]) * per_second),
		vn_scale((double)(to[VN_RX_BYTES] - from[VN_RX_BYTES]) * per_second * 8),
		vn_scale((double)(to[VN_TX_PACKETS] - from[VN_TX_PACKETS]) * per_second),
		vn_scale((double)(to[VN_TX_BYTES] - from[VN_TX_BYTES]) * per_second * 8),
		vn_scale((double)vn_snapshot_drops(now, port)),
	};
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
draw_table(const struct vn_runtime *rt, const struct vn_snapshot *before,
	   const struct vn_snapshot *now, unsigned int columns, unsigned int rows)
{
	char table[(VN_MAX_PORTS + 2) * (ROW_SIZE + 1)], *row = table;
	unsigned int ports = 0;

	snprintf(row, ROW_SIZE, ROW, "port", "link", "rx pps", "rx bit/s", "tx pps", "tx bit/s",
		 "dropped", "name");
	row = end_row(row, columns);
	VN_FOREACH_PORT (port, rt) {
		struct rates rates = port_rates(before, now, port - rt->ports);

		/* Rows that scrolled away could not be redrawn. Three are for other lines. */
		if (++ports + 3 > rows)
			continue;
		snprintf(row, ROW_SIZE, ROW, vn_scale(port->number).text,
			 port->link_up ? "up" : "down", rates.rx_pps.text, rates.rx_bps.text,
			 rates.tx_pps.text, rates.tx_bps.text, rates.drops.text, port->name);
		row = end_row(row, columns);
	}
	if (ports + 3 > rows && rows > 3) {
		snprintf(row, ROW_SIZE, "and %u more: see vecnet-ctl top", ports + 3 - rows);
		end_row(row, columns);
	}
	vn_log_redraw(table);
}

void
vn_display_rates(const struct vn_runtime *rt, const struct vn_snapshot *before,
		 const struct vn_snapshot *now)
{
	unsigned int columns, rows;

	if (now->time <= before->time)
		return;
	if (vn_log_screen(&columns, &rows)) {
		draw_table(rt, before, now, columns, rows);
		return;
	}
	for (unsigned int i = 0; i < rt->port_count; i++) {
		struct rates rates = port_rates(before, now, i);

		/* An idle service must not fill its log. */
		if (rt->ports[i].present &&
		    memcmp(before->ports[i], now->ports[i], sizeof(now->ports[i])) != 0)
			vn_log("%s: rx %s pps %s bit/s, tx %s pps %s bit/s, %s dropped",
			       rt->ports[i].name, rates.rx_pps.text, rates.rx_bps.text,
			       rates.tx_pps.text, rates.tx_bps.text, rates.drops.text);
	}
}

static void
display_group(const struct vn_group *group, const uint64_t *values)
{
	char list[512];
	bool used = false;
	int len = 0;

	for (unsigned int i = 0; group->names[i]; i++) {
		len += sprintf(list + len, ", %s %" PRIu64, group->names[i], values[i]);
		used |= values[i] > 0;
	}
	if (!used && group->quiet)
		return;
	if (group->port && !group->interface)
		vn_log("%s: %s", group->port->name, list + 2);
	else if (!group->interface)
		vn_log("%s: %s", group->section, list + 2);
	else if (!group->key)
		vn_log("%s: %s", group->interface, list + 2);
	else
		vn_log("%s: %s %s: %s", group->interface, group->section, group->key, list + 2);
}

void
vn_display_port(const struct vn_runtime *rt, const struct vn_snapshot *snapshot, unsigned int index)
{
	const uint64_t *counts = snapshot->ports[index];
	char list[VN_COUNTERS * 48] = "";
	int len = 0;

	for (unsigned int i = VN_FIRST_DROP; i < VN_COUNTERS; i++)
		if (counts[i] > 0)
			len += sprintf(list + len, ", %s %" PRIu64, vn_counter_names[i], counts[i]);
	vn_log("%s: received %" PRIu64 " frames (%" PRIu64 " bytes), sent %" PRIu64 " (%" PRIu64
	       " bytes), dropped %" PRIu64 "%s",
	       rt->ports[index].name, counts[VN_RX_PACKETS], counts[VN_RX_BYTES],
	       counts[VN_TX_PACKETS], counts[VN_TX_BYTES], vn_snapshot_drops(snapshot, index),
	       list);
}

void
vn_display_totals(const struct vn_runtime *rt, const struct vn_snapshot *snapshot)
{
	VN_FOREACH_PORT (port, rt)
		vn_display_port(rt, snapshot, port - rt->ports);
	for (unsigned int i = 0; i < snapshot->group_count; i++)
		if (vn_group_is_present(&rt->groups[i]))
			display_group(&rt->groups[i], snapshot->groups[i]);
}
