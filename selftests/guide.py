# SPDX-License-Identifier: GPL-2.0
"""The administrator's guide, as the tests read it."""

import functools

from docutils import core, nodes

from tools.lab import Session, host

PAGES = [
    host.CHECKOUT / f"Documentation/{name}.rst"
    for name in ("installing", "admin", "operating", "cluster")
]
# The examples that only set variables.
VALUES = ["values", "cluster-values"]


def parse(path):
    """Any fault in the markup is an exception."""
    settings = {"halt_level": 2, "syntax_highlight": "none"}
    return core.publish_doctree(path.read_text(), settings_overrides=settings)


@functools.cache
def documents():
    return [parse(page) for page in PAGES]


def section(title):
    (found,) = [
        page.ids[name] for page in documents() if (name := nodes.make_id(title)) in page.ids
    ]
    return found


def examples():
    blocks = [block for page in documents() for block in page.findall(nodes.literal_block)]
    return {block["names"][0]: block.astext() for block in blocks if "code" in block["classes"]}


def values():
    lines = [line for name in VALUES for line in examples()[name].splitlines()]
    return dict(line.split("  #")[0].strip().split("=", 1) for line in lines)


def example(*names, **changes):
    """A script of these examples, with the guide's values but for the changes."""
    lines = [f"{name}={value}" for name, value in (values() | changes).items()]
    return "\n".join([*lines, *(examples()[name] for name in names), ""])


def log_in(guest):
    """Start open-iscsi as an init system would, and follow the guide."""
    guest.run(f"""
        modprobe ib_iser
        echo InitiatorName={values()["INITIATOR"]} >/etc/iscsi/initiatorname.iscsi
        iscsid
        {example("login")}
    """)
    return session(guest)


def session(guest):
    number, disk, generic = guest.run("lab-find-session iser").split()
    return Session(guest, int(number), [disk], [generic])


def table(title):
    """The rows of a section's table, without its head."""
    (body,) = section(title).findall(nodes.tbody)
    return [[cell.astext() for cell in row] for row in body]


def terms(title):
    """The literals that a section's definition lists explain, each with its whole term."""
    found = section(title).findall(nodes.term)
    return {text.astext(): term.astext() for term in found for text in term.findall(nodes.literal)}
