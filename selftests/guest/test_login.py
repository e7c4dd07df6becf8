# SPDX-License-Identifier: GPL-2.0
"""Login, discovery and logout with open-iscsi."""


def test_login_and_logout(guest, target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    session = initiator.login(target)
    assert guest.run(f"blockdev --getsize64 {session.disk}") == str(32 << 20)
    session.logout()


def test_discovery(target, initiator):
    assert initiator.discover(target.portal) == [(target.portal, target.iqn)]
