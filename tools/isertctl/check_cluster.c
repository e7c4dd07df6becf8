// SPDX-License-Identifier: GPL-2.0
/*
 * isertctl check, for Pacemaker: an iSER target's address must come up after its LUNs, and so
 * go down before them. Else initiators reach a target without its LUNs, and fail their I/O.
 */
#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "network.h"
#include "report.h"

#define CIB		"var/lib/pacemaker/cib/cib.xml"
#define MAX_ITEMS	4096

struct items {
	xmlNodePtr all[MAX_ITEMS];
	size_t count;
};

static struct items primitives, orders;

static bool is(const xmlNode *node, const char *element)
{
	return node->type == XML_ELEMENT_NODE && !strcmp((const char *)node->name, element);
}

/* Empty if it is not there. */
static const char *attribute(const xmlNode *node, const char *name)
{
	const xmlAttr *found = xmlHasProp(node, BAD_CAST name);

	return found && found->children ? (const char *)found->children->content : "";
}

static bool has(const xmlNode *node, const char *name, const char *value)
{
	return !strcasecmp(attribute(node, name), value);
}

static const char *parameter(xmlNode *primitive, const char *name)
{
	for (xmlNodePtr set = xmlFirstElementChild(primitive); set;
	     set = xmlNextElementSibling(set))
		for (xmlNodePtr pair = xmlFirstElementChild(set); pair;
		     pair = xmlNextElementSibling(pair))
			if (is(set, "instance_attributes") && has(pair, "name", name))
				return attribute(pair, "value");
	return "";
}

static void collect(xmlNode *node)
{
	bool binding = !has(node, "kind", "Optional") && !has(node, "kind", "Serialize") &&
		       !has(node, "score", "0");
	struct items *items = is(node, "primitive") ? &primitives :
			      is(node, "rsc_order") && binding ? &orders : NULL;

	if (items && items->count < MAX_ITEMS)
		items->all[items->count++] = node;
	for (xmlNodePtr child = xmlFirstElementChild(node); child;
	     child = xmlNextElementSibling(child))
		collect(child);
}

/* Whether @id names the primitive, or a group or clone that holds it. */
static bool names(const char *id, const xmlNode *primitive)
{
	for (; *id && primitive->type == XML_ELEMENT_NODE; primitive = primitive->parent)
		if (!strcmp(attribute(primitive, "id"), id))
			return true;
	return false;
}

static bool sets_order(xmlNode *order, const xmlNode *first, const xmlNode *then)
{
	const xmlNode *set_of_first = NULL;

	for (xmlNodePtr set = xmlFirstElementChild(order); set;
	     set = xmlNextElementSibling(set)) {
		for (xmlNodePtr reference = xmlFirstElementChild(set); reference;
		     reference = xmlNextElementSibling(reference)) {
			const char *id = attribute(reference, "id");

			if (set_of_first && names(id, then) &&
			    (set != set_of_first || !has(set, "sequential", "false")))
				return true;
			if (names(id, first))
				set_of_first = set;
		}
	}
	return false;
}

static bool directly_precedes(xmlNode *first, const xmlNode *then)
{
	if (is(first->parent, "group") && xmlNextElementSibling(first) == then)
		return true;
	for (size_t i = 0; i < orders.count; i++) {
		xmlNode *order = orders.all[i];

		if ((names(attribute(order, "first"), first) &&
		     names(attribute(order, "then"), then) &&
		     !has(order, "first-action", "stop")) || sets_order(order, first, then))
			return true;
	}
	return false;
}

/* Marks, by their place among the primitives, all that start after @first. */
static void mark_later(xmlNode *first, bool later[MAX_ITEMS])
{
	for (size_t i = 0; i < primitives.count; i++) {
		if (!later[i] && directly_precedes(first, primitives.all[i])) {
			later[i] = true;
			mark_later(primitives.all[i], later);
		}
	}
}

static bool is_address_of(xmlNode *address, xmlNode *target)
{
	const char *text = *parameter(address, "ip") ? parameter(address, "ip") :
						       parameter(address, "ipv6addr");
	char *portals = strdupa(parameter(target, "iser_portals"));
	struct endpoint ours, portal;

	if (strncmp(attribute(address, "type"), "IP", 2) || !endpoint_parse(&ours, text))
		return false;
	for (char *word = strtok(portals, " "); word; word = strtok(NULL, " ")) {
		if (!endpoint_parse(&portal, word))
			continue;
		/* Of the many that a wildcard covers, those that move with it. */
		if (endpoint_is_wildcard(&portal) ? address->parent == target->parent ||
		    directly_precedes(address, target) || directly_precedes(target, address) :
		    IN6_ARE_ADDR_EQUAL(&portal.address, &ours.address))
			return true;
	}
	return false;
}

static void check_lun(xmlNode *lun, xmlNode *target)
{
	bool later[MAX_ITEMS] = {}, has_address = false;
	const char *id = attribute(lun, "id");

	mark_later(lun, later);
	for (size_t i = 0; i < primitives.count; i++) {
		const char *address = attribute(primitives.all[i], "id");

		if (!is_address_of(primitives.all[i], target))
			continue;
		has_address = true;
		if (!later[i])
			advise(report(STATUS_ERROR, "cluster-order",
				      "Pacemaker does not start %s after %s, so iSER initiators can reach the target without that LUN",
				      address, id),
			       "make the address the last resource of the group; portblock stops only TCP");
	}
	if (!has_address)
		advise(report(STATUS_WARNING, "cluster-order",
			      "Pacemaker has no address for %s, so iSER initiators can reach it without its LUNs",
			      attribute(target, "id")),
		       "add an IPaddr2 for the address in iser_portals, as the last resource of the group");
}

static void check_target(xmlNode *target)
{
	for (size_t i = 0; i < primitives.count; i++)
		if (has(primitives.all[i], "type", "iSCSILogicalUnit") &&
		    !strcasecmp(parameter(primitives.all[i], "target_iqn"),
				parameter(target, "iqn")))
			check_lun(primitives.all[i], target);
}

/* Returns whether Pacemaker has an iSER target. Only root and its group can read its file. */
bool check_cluster(void)
{
	bool found = false;
	xmlDoc *cib;

	if (access(CIB, R_OK))
		return false;
	cib = xmlReadFile(CIB, NULL, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
	if (!cib) {
		advise(report(STATUS_WARNING, "cluster-order", "/" CIB " is not well-formed XML"),
		       "see 'crm_verify --live-check'");
		return false;
	}

	collect(xmlDocGetRootElement(cib));
	for (size_t i = 0; i < primitives.count; i++) {
		xmlNode *target = primitives.all[i];

		if (has(target, "type", "iSCSITarget") && *parameter(target, "iser_portals")) {
			check_target(target);
			found = true;
		}
	}
	xmlFreeDoc(cib);
	return found;
}
