# SPDX-License-Identifier: GPL-2.0
"""isertctl check on Pacemaker's configurations. guest/test_agents.py shows what it guards."""

import pytest
from test_check import assert_finds


def primitive(name, agent, **parameters):
    pairs = "".join(f'<nvpair name="{key}" value="{value}"/>' for key, value in parameters.items())
    attributes = f"<instance_attributes>{pairs}</instance_attributes>"
    return f'<primitive id="{name}" type="{agent}">{attributes}</primitive>'


def group(*members):
    return f'<group id="group">{"".join(members)}</group>'


def order(first, then, more=""):
    return f'<rsc_order first="{first}" then="{then}" {more}/>'


def ordered_set(*names, more=""):
    references = "".join(f'<resource_ref id="{name}"/>' for name in names)
    return f"<rsc_order><resource_set {more}>{references}</resource_set></rsc_order>"


TARGET = primitive("target", "iSCSITarget", iqn="iqn.a", iser_portals="198.18.0.9")
WILDCARD = primitive("target", "iSCSITarget", iqn="iqn.a", iser_portals="0.0.0.0")
TCP = primitive("target", "iSCSITarget", iqn="iqn.a")
LUN, LUN2 = (primitive(name, "iSCSILogicalUnit", target_iqn="iqn.a") for name in ("lun", "lun2"))
ADDRESS = primitive("address", "IPaddr2", ip="198.18.0.9")
BLOCK = primitive("block", "portblock")
LOOSE = TARGET + LUN + ADDRESS
WRONG = ["error cluster-order"]

CASES = {
    "address last": (group(TARGET, LUN, LUN2, ADDRESS), "", []),
    "portblock": (group(BLOCK, ADDRESS, TARGET, LUN), "", WRONG),
    "portblock for TCP": (group(BLOCK, ADDRESS, TCP, LUN), "", []),
    "a LUN added at the end": (group(TARGET, LUN, ADDRESS, LUN2), "", WRONG),
    "wildcard": (group(ADDRESS, WILDCARD, LUN), "", WRONG),
    "no address": (group(TARGET, LUN), "", ["warning cluster-order"]),
    "no order": (LOOSE, "", WRONG),
    "after the group": (group(TARGET, LUN) + ADDRESS, order("group", "address"), []),
    "through another": (LOOSE + BLOCK, order("lun", "block") + order("block", "address"), []),
    "optional": (LOOSE, order("lun", "address", 'kind="Optional"'), WRONG),
    "set": (LOOSE, ordered_set("target", "lun", "address"), []),
    "wrong set": (LOOSE, ordered_set("address", "target", "lun"), WRONG),
    "unordered set": (LOOSE, ordered_set("lun", "address", more='sequential="false"'), WRONG),
    "damaged": ("<group>", "", ["warning cluster-order"]),
}


def configure(system, resources, constraints=""):
    parts = f"<resources>{resources}</resources>\r\n<constraints>{constraints}</constraints>"
    cib = f"<cib><configuration>{parts}</configuration></cib>"
    system.write("var/lib/pacemaker/cib", **{"cib.xml": cib})


@pytest.mark.parametrize("case", CASES)
def test_the_order_of_resources(system, case):
    resources, constraints, expected = CASES[case]
    configure(system, resources, constraints)
    assert_finds(system, *expected)


def test_a_node_that_stands_by_needs_no_portal(system):
    system.remove("sys/kernel/config")
    configure(system, group(TARGET, LUN, ADDRESS))
    assert_finds(system)
