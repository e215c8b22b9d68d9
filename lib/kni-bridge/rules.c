/* SPDX-License-Identifier: BSD-3-Clause */

/* The classes, and the text that changes them. */
#include <ctype.h>

#include "backend.h"
#include "filter/filter.h"
#include "punt.h"

#define MAX_RATE 10000000
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SPACES " \t"
#define CLASSES "arp, nd, icmp, dhcp, vrrp, ospf, bgp, bfd, lldp, lacp, stp, local or multicast"

static const struct vn_punt_rule defaults[] = {
	[VN_PUNT_ARP] = {"arp", true, 10000, 256, NULL},
	[VN_PUNT_ND] = {"nd", true, 10000, 256, NULL},
	[VN_PUNT_ICMP] = {"icmp", true, 10000, 256, NULL},
	[VN_PUNT_DHCP] = {"dhcp", true, 10000, 256, NULL},
	[VN_PUNT_VRRP] = {"vrrp", true, 10000, 256, NULL},
	[VN_PUNT_OSPF] = {"ospf", true, 10000, 256, NULL},
	[VN_PUNT_BGP] = {"bgp", true, 100000, 512, NULL},
	[VN_PUNT_BFD] = {"bfd", true, 20000, 256, NULL},
	[VN_PUNT_LLDP] = {"lldp", true, 1000, 128, NULL},
	[VN_PUNT_LACP] = {"lacp", true, 1000, 128, NULL},
	[VN_PUNT_STP] = {"stp", true, 1000, 128, NULL},
	[VN_PUNT_LOCAL] = {"local", true, 1000000, 1024, NULL},
	[VN_PUNT_MULTICAST] = {"multicast", true, 10000, 256, NULL},
	[VN_PUNT_FIRST_EXPRESSION] = {"", true, 10000, 256, NULL},
};

void
vn_punt_rules_init(struct vn_punt_rules *rules)
{
	rules->count = VN_PUNT_FIRST_EXPRESSION;
	memcpy(rules->rule, defaults, sizeof(defaults));
}

void
vn_punt_rules_free(struct vn_punt_rules *rules)
{
	while (rules->count > VN_PUNT_FIRST_EXPRESSION)
		vn_filter_free(rules->rule[--rules->count].filter);
}

/* One item of a list: [no-]NAME[=RATE]. */
struct item {
	bool negated;
	char name[sizeof(defaults[0].name)];
	const char *rate; /* or NULL */
	const char *end;  /* at a comma, a colon or the end of the text, if the item is whole */
};

static struct item
scan_item(const char *text)
{
	struct item item = {0};
	size_t len;

	text += strspn(text, SPACES);
	item.negated = text[0] == '-' || strncasecmp(text, "no-", 3) == 0;
	text += text[0] == '-' || text[0] == '+' ? 1 : item.negated ? 3 : 0;
	len = RTE_MIN(strspn(text, NAME_CHARACTERS), sizeof(item.name) - 1);
	for (size_t i = 0; i < len; i++)
		item.name[i] = (char)tolower((unsigned char)text[i]);
	item.end = text + len + strspn(text + len, SPACES);
	if (*item.end == '=') {
		item.rate = item.end + 1 + strspn(item.end + 1, SPACES);
		item.end += strcspn(item.end, ",:");
	}
	return item;
}

static int
set_rate(struct vn_punt_rule *rule, const struct item *item, struct vn_kni_error *error)
{
	char *unit;
	double rate;

	if (!item->rate)
		return 0;
	rate = strtod(item->rate, &unit);
	unit += strspn(unit, SPACES);
	if (*unit != '\0' && strchr("kKmM", *unit))
		rate *= tolower((unsigned char)*unit++) == 'k' ? 1e3 : 1e6;
	unit += strncasecmp(unit, "pps", 3) == 0 ? 3 : 0;
	if (unit + strspn(unit, SPACES) != item->end || !(rate >= 1 && rate <= MAX_RATE))
		return vn_kni_fail(error, -EINVAL,
				   "give %s a rate from 1 to 10Mpps, such as %s=500pps", rule->name,
				   rule->name);
	rule->rate = (uint32_t)rate;
	return 0;
}

static struct vn_punt_rule *
find(struct vn_punt_rules *rules, const char *name)
{
	for (unsigned int i = 0; i < rules->count; i++)
		if (strcmp(rules->rule[i].name, name) == 0)
			return &rules->rule[i];
	return NULL;
}

static bool
names_all(const struct item *item)
{
	return strcmp(item->name, "all") == 0 || strcmp(item->name, "none") == 0;
}

static int
apply_list(struct vn_punt_rules *rules, const char *text, struct vn_kni_error *error)
{
	do {
		const struct item item = scan_item(text);
		struct vn_punt_rule *rule = find(rules, item.name);

		if ((!rule && !names_all(&item)) || (*item.end != ',' && *item.end != '\0'))
			return vn_kni_fail(error, -EINVAL,
					   "'%.*s' is not a class: use " CLASSES
					   ", and give an expression by itself",
					   (int)RTE_MIN(strcspn(text, ","), 64UL), text);
		if (item.rate && (!rule || item.negated))
			return vn_kni_fail(error, -EINVAL,
					   "give a rate only to a class that stays on");
		if (rule && set_rate(rule, &item, error) < 0)
			return -EINVAL;
		if (rule)
			rule->on = !item.negated;
		for (unsigned int i = 0; !rule && i < rules->count; i++)
			rules->rule[i].on = (item.name[0] == 'a') != item.negated;
		text = item.end;
	} while (*text++ == ',');
	return 0;
}

static int
add_expression(struct vn_punt_rules *rules, const struct item *label, const char *expression,
	       struct vn_kni_error *error)
{
	struct vn_punt_rule rule = defaults[VN_PUNT_FIRST_EXPRESSION];
	char reason[96];

	if (rules->count == VN_PUNT_MAX_CLASSES)
		return vn_kni_fail(error, -EINVAL,
				   "use at most %d expressions: join some with 'or'",
				   VN_PUNT_MAX_CLASSES - VN_PUNT_FIRST_EXPRESSION);
	if (label)
		memcpy(rule.name, label->name, sizeof(rule.name));
	else
		snprintf(rule.name, sizeof(rule.name), "expression%u",
			 rules->count - VN_PUNT_FIRST_EXPRESSION + 1);
	if (find(rules, rule.name) || (label && names_all(label)))
		return vn_kni_fail(error, -EINVAL,
				   "the name '%s' is taken: choose another, or limit a class with "
				   "NAME=RATE alone",
				   rule.name);
	if (label && set_rate(&rule, label, error) < 0)
		return -EINVAL;
	/* libpcap would take an empty one to match everything. */
	if (expression[strspn(expression, SPACES)] == '\0')
		return vn_kni_fail(error, -EINVAL, "give a class or a tcpdump expression");
	rule.filter = vn_filter_compile(expression, reason, sizeof(reason));
	if (!rule.filter)
		return vn_kni_fail(error, -EINVAL, "%s: use a tcpdump expression%s", reason,
				   label ? "" : ", or a class: " CLASSES);
	rules->rule[rules->count++] = rule;
	return 0;
}

int
vn_punt_rules_parse(struct vn_punt_rules *rules, const char *text, struct vn_kni_error *error)
{
	const struct item first = scan_item(text);

	if (*first.end == ':' && first.name[0] != '\0' && !first.negated)
		return add_expression(rules, &first, first.end + 1, error);
	/* No expression has a comma. */
	if (*first.end == ',' ||
	    (*first.end == '\0' && (find(rules, first.name) || names_all(&first))))
		return apply_list(rules, text, error);
	return add_expression(rules, NULL, text, error);
}
