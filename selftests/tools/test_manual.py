# SPDX-License-Identifier: GPL-2.0
"""The guide and the manual page agree with the code."""

import re

import pytest

import guide
from tools.lab import host

MANUAL = host.CHECKOUT / "tools/isertctl/isertctl.8"


def read(*patterns):
    return "".join(file.read_text() for glob in patterns for file in host.CHECKOUT.glob(glob))


@pytest.mark.parametrize("message", guide.terms("Troubleshooting"))
def test_a_quoted_message_exists(message):
    source = read("drivers/**/*.c")
    # isert_conn_fail_wc() adds this word.
    pattern = re.escape(message.removesuffix(" failed"))
    assert re.search('"' + re.sub(r"\bN\b", "%u", pattern), source)


def test_every_example_is_used_by_a_test():
    calls = re.findall(r"(?:example|follow)\([^)]*\)", read("selftests/**/*.py"))
    assert set(guide.examples()) - set(re.findall(r'"([\w-]+)"', "".join(calls))) == set(
        guide.VALUES
    )


def test_the_changelog_is_well_formed():
    assert guide.parse(host.CHECKOUT / "Documentation/changelog.rst")["title"] == "Changelog"


def test_the_manual_page_has_every_option_and_finding(system):
    host.run("mandoc", "-Tlint", "-Wwarning", *host.CHECKOUT.glob("tools/*/*.8"))
    page = re.sub(".\b", "", host.run("mandoc", "-Tascii", MANUAL))
    options = re.findall(r"-\w, --\w+", system.run("--help"))
    codes = re.findall(r'report\([^,]+, "([\w-]+)"', read("tools/isertctl/check*.c"))
    assert options
    assert codes
    assert [word for word in options + codes if word not in page] == []
