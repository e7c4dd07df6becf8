# SPDX-License-Identifier: GPL-2.0
"""Residuals, sense data and task management, with open-iscsi."""

import pytest

from workloads import Fio, deep_queue, forbid_merges, program, round_trip, suspended

GOOD = 0
UNTOUCHED = b"\xaa"


@pytest.fixture
def session(target, backstores, initiator):
    target.add_lun(backstores.ramdisk())
    return initiator.login(target)


def scsi_read(session, length, cdb):
    output = session.guest.run(
        f"{program(session.guest, 'scsi-read')} {session.disk} {length} {cdb}"
    )
    status, residual, buffer = output.split()
    return int(status), int(residual), bytes.fromhex(buffer)


def test_a_short_inquiry_leaves_the_rest_of_the_buffer(session):
    status, residual, buffer = scsi_read(session, 4096, "12 0 0 10 0 0")
    length = buffer[4] + 5
    assert buffer[8:15] == b"LIO-ORG"
    assert (status, residual) == (GOOD, 4096 - length)
    assert buffer[length:] == UNTOUCHED * residual


def test_inquiry_and_read_of_length_zero(session):
    for cdb in ("12 0 0 0 0 0", "28 0 0 0 0 0 0 0 0 0"):
        assert scsi_read(session, 512, cdb) == (GOOD, 512, UNTOUCHED * 512)


def test_sense_data_arrives_and_the_session_goes_on(guest, target, backstores, initiator):
    """The writes fail before their immediate and unsolicited data has been taken."""
    target.add_lun(backstores.ramdisk())
    target.add_lun(backstores.ramdisk())
    target.set_params(InitialR2T="No")
    acl = target.add_acl("iqn.2027-01.test.lab:sense")
    guest.run(f"echo 1 >{acl}/lun_1/write_protect")
    session = initiator.login(target, name="iqn.2027-01.test.lab:sense")
    disk, read_only = session.generics

    for arguments, sense in {
        f"{disk} c7 0 0 0 0 0": "Invalid command operation code",
        f"-r 512 {disk} 28 0 7f 0 0 0 0 0 1 0": "Logical block address out of range",
        f"-s 4096 -i /dev/zero {disk} 2a 0 7f 0 0 0 0 0 8 0": "Logical block address out of range",
        f"-s 128k -i /dev/zero {disk} 2a 0 7f 0 0 0 0 1 0 0": "Logical block address out of range",
        f"-s 4096 -i /dev/zero {read_only} 2a 0 0 0 0 0 0 0 8 0": "Write protected",
        f"-s 128k -i /dev/zero {read_only} 2a 0 0 0 0 0 0 1 0 0": "Write protected",
    }.items():
        assert sense in guest.attempt(f"sg_raw {arguments}").stderr
    round_trip(session)


def test_a_backend_error_reaches_the_initiator(guest, target, backstores, initiator):
    guest.run("modprobe dm_mod; dmsetup create broken --table '0 65536 error'")
    target.add_lun(backstores.iblock("/dev/mapper/broken"))
    target.add_lun(backstores.ramdisk())
    session = initiator.login(target)
    for arguments in (f"-r 64k {session.sg} 28", f"-s 64k -i /dev/zero {session.sg} 2a"):
        assert "Check Condition" in guest.attempt(f"sg_raw {arguments} 0 0 0 0 0 0 0 80 0").stderr
    round_trip(session, lun=1)


def sent_task_management(session):
    return f"iscsiadm -m session -r {session.number} -s | grep -q 'tmfcmd_pdus: [1-9]'"


@pytest.mark.parametrize("function", ["abort_task", "lun_reset"])
def test_task_management_costs_no_window_slot(guest, target, backstores, initiator, function):
    depth = 8
    backstore = backstores.iblock(backstores.delayed(backstores.brd()))
    target.add_lun(backstore)
    # While its pings are answered, open-iscsi gives a late command more time.
    no_pings = {"node.conn[0].timeo.noop_out_interval": 0, "node.conn[0].timeo.noop_out_timeout": 0}
    session = initiator.login(target, deep_queue(target, depth) | no_pings)
    forbid_merges(session)
    timeout = f"{session.block_sysfs}/device/timeout"

    with suspended(guest, backstore) as wait_for_commands:
        guest.run(f"echo {1 if function == 'abort_task' else 30} >{timeout}")
        victim = guest.spawn(f"{program(guest, 'round-trip')} {session.disk} 65536")
        wait_for_commands(1)
        guest.run(f"echo 30 >{timeout}")
        reset = guest.spawn(f"sg_reset -N -d {session.sg}" if function == "lun_reset" else "")
        guest.wait_until(sent_task_management(session))
    reset.wait()
    victim.wait()
    counter = "aborts_complete" if function == "abort_task" else "resets"
    assert guest.run(f"cat {backstore.path}/statistics/scsi_tgt_dev/{counter}") == "1"

    with suspended(guest, backstore) as wait_for_commands:
        fio = Fio(guest, {"filename": session.disk}, size="128k", bs="4k", iodepth=2 * depth)
        wait_for_commands(depth)
    fio.verified()
