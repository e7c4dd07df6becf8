# SPDX-License-Identifier: GPL-2.0
"""With a whole server around it: systemd, Prometheus and ssh."""

import json
from dataclasses import replace

import pytest

import guide
from tools.lab import Backstores, Fabric, Guest, Initiator, Target, health, isertctl, rootfs
from workloads import PATIENT, Traffic, round_trip, targetcli

pytestmark = [pytest.mark.long, pytest.mark.guest(extra_packages=rootfs.SERVER_PACKAGES)]

SAVED = "/etc/rtslib-fb-target/saveconfig.json"


@pytest.fixture
def own_guest(shared_boot, options):
    """One that is not shared, since systemd cannot be stopped."""
    shared_boot.close()
    units = "systemd.unit=rtslib-fb-targetctl.service fstab=no"
    with Guest(replace(options, command_line=units)) as guest:
        isertctl.install_all(guest)
        yield guest
        assert not health.KERNEL_REPORT.search(guest.dmesg())


def start_systemd(guest):
    guest.run("pkill dbus-daemon; rm -rf /run/dbus; kill -USR1 1")
    guest.wait_until("systemctl is-active --quiet rtslib-fb-targetctl 2>/dev/null", 180)


def test_systemd_restores_the_target_before_its_device_and_address(own_guest, fabric_kind):
    guest, fabric = own_guest, Fabric(own_guest, fabric_kind)
    target = Target(fabric).up("0.0.0.0" if fabric_kind == "siw" else fabric.address)
    backstore = Backstores(guest).fileio(file="/root/disk")
    target.add_lun(backstore)
    targetcli(fabric, f"/ saveconfig {SAVED}", "/ clearconfig confirm=true")
    guest.run("rmmod ib_isert")
    if fabric_kind == "siw":
        guest.run("cat >/usr/local/sbin/siw-portals", stdin=guide.example("siw-portals").encode())
        guest.run(guide.example("siw-boot"))

    start_systemd(guest)
    assert guest.run("isertctl list portals -H -o state") == "waiting"
    fabric.up()
    round_trip(Initiator(guest).login(target), backstore)

    guest.run("mkdir -p /var/lib/prometheus/node-exporter")
    guest.run(guide.example("metrics-timer"))
    guest.wait_until("grep -sq ^isert_lun_written /var/lib/prometheus/node-exporter/isert.prom")


def test_prometheus_scrapes_a_target(pair):
    host, monitor = pair.target, pair.initiator
    fabric, _ = (fabric.up() for fabric in pair.fabrics("rxe"))
    target = Target(fabric).up()
    target.add_lun(Backstores(host).ramdisk())
    isertctl.install(host)
    traffic = Traffic(monitor, Initiator(monitor).login(target, PATIENT).disk, "4096")

    def series():
        lines = host.run("isertctl metrics | tee /tmp/isert.prom").splitlines()
        return {line.rpartition(" ")[0] for line in lines if 'kind="other"' not in line}

    before = series()
    host.run(f"isertctl disconnect --portal {fabric.address}")
    traffic.flows()
    traffic.stop()
    assert series() == before

    collectors = "--collector.disable-defaults --collector.textfile"
    host.spawn(f"exec prometheus-node-exporter {collectors} --collector.textfile.directory=/tmp")
    scrape = {"job_name": "target", "static_configs": [{"targets": [f"{fabric.address}:9100"]}]}
    settings = {
        "global": {"scrape_interval": "5s"},
        "rule_files": ["/checkout/tools/isertctl/prometheus/alerts.yml"],
        "scrape_configs": [scrape],
    }
    monitor.run("cat >/tmp/prometheus.yml", stdin=json.dumps(settings).encode())
    monitor.spawn("exec prometheus --config.file=/tmp/prometheus.yml --storage.tsdb.path=/tmp/db")
    query = 'isert_lun_latency_seconds_count{kind="write",stage="backend",lun="0"} > 0'
    ask = f"promtool query instant http://127.0.0.1:9090 '{query}' 2>&1 | grep rd_mcp/"
    assert target.iqn in monitor.run(f"until {ask}; do sleep 3; done", 180)
