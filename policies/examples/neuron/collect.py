#!/usr/bin/env python3
"""Writes a machine's AWS Neuron cores as an hwpolicy snapshot. It reads only sysfs, without root.

Run it every minute, from a systemd timer or the like. If it fails it leaves the old file alone,
which then goes stale, and hwpolicy reports a fault.
"""

import argparse
import json
import os
import re
from pathlib import Path
from typing import Any

PLATFORM = "neuron"
AMAZON = "0x1d0f"
# Amazon's disks and network cards have the same vendor id.
PCI_DEVICES = re.compile(r"0x(706[4-7]|7164|7264|7364|756[45])")
# How many physical cores make a logical one, unless NEURON_LOGICAL_NC_CONFIG says otherwise.
USUAL_PAIRING = {"Inferentia": 1, "Inferentia2": 1, "Trainium1": 1, "Trainium2": 2}
NEVER_PAIRED = {"Inferentia", "Inferentia2", "Trainium1"}


class Fault(Exception):
    """The devices are there, and cannot be listed."""


def read(path: Path) -> str:
    return path.read_text().strip()


def read_if_there(path: Path) -> str | None:
    return read(path) if path.exists() else None


def number_of(chip: Path) -> int:
    return int(chip.name.removeprefix("neuron"))


def chips_on_bus(root: Path) -> int:
    functions = root.glob("sys/bus/pci/devices/*")
    return sum(
        read(function / "vendor") == AMAZON
        and PCI_DEVICES.fullmatch(read(function / "device")) is not None
        for function in functions
    )


def cores_of(chip: Path, root: Path, pairing: int | None) -> list[dict[str, Any]]:
    """One device for each logical core."""
    name = read(chip / "info/architecture/device_name")
    if name in NEVER_PAIRED or pairing is None:
        pairing = USUAL_PAIRING.get(name)
    if pairing is None:
        raise Fault(f"it is unknown how {name} pairs its cores; give the collector --pairing")
    # Only root can read `core_count`.
    count = len(list(chip.glob("neuron_core[0-9]*"))) // pairing
    if count == 0:
        raise Fault(f"{chip.name} lists no cores")

    facts: dict[str, Any] = {"neuron.chip": number_of(chip), "neuron.physical_cores": pairing}
    if not (root / "dev" / chip.name).exists():
        facts["error"] = f"/dev/{chip.name} is missing"
    serial = read_if_there(chip / "info/serial_number")
    cores = []
    for core in range(count):
        device: dict[str, Any] = {"platform": PLATFORM, "name": name, "facts": facts}
        if serial:
            device["uuid"] = f"{serial}-{core}"
        cores.append(device)
    return cores


def devices_under(root: Path, pairing: int | None) -> list[dict[str, Any]]:
    """In the order that NEURON_RT_VISIBLE_CORES numbers them."""
    chips = sorted(root.glob("sys/devices/virtual/neuron_device/neuron[0-9]*"), key=number_of)
    on_bus = chips_on_bus(root)
    # Without one chip, the cores after it might have other numbers than we would give them.
    if len(chips) < on_bus:
        raise Fault(f"the PCI bus has {on_bus} Neuron chips, and the driver lists {len(chips)}")
    return [core for chip in chips for core in cores_of(chip, root, pairing)]


def snapshot_of(root: Path, pairing: int | None) -> dict[str, Any]:
    snapshot: dict[str, Any] = {"format": 1, "devices": []}
    try:
        snapshot["devices"] = devices_under(root, pairing)
        if version := read_if_there(root / "sys/module/neuron/version"):
            snapshot["driver"] = {PLATFORM: version}
    except (Fault, OSError) as error:
        snapshot["faults"] = [{"platform": PLATFORM, "message": str(error)}]
    return snapshot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the file that [platforms.neuron] names")
    parser.add_argument("--root", type=Path, default=Path("/"), help="holds sys and dev")
    parser.add_argument(
        "--pairing", type=int, choices=(1, 2), help="the jobs' NEURON_LOGICAL_NC_CONFIG"
    )
    arguments = parser.parse_args()
    if not (arguments.root / "sys").is_dir():
        parser.error(f"{arguments.root} has no sys folder")

    # A reader must never see half a file.
    output: Path = arguments.output
    output.parent.mkdir(parents=True, exist_ok=True)
    unfinished = output.with_name(f".{output.name}.{os.getpid()}")
    unfinished.write_text(json.dumps(snapshot_of(arguments.root, arguments.pairing)) + "\n")
    unfinished.chmod(0o644)
    unfinished.replace(output)


if __name__ == "__main__":
    main()
