"""Where Facter's structured facts keep the values of its old flat names."""

from __future__ import annotations

LEGACY: dict[str, str] = {
    "architecture": "os.architecture",
    "domain": "networking.domain",
    "fqdn": "networking.fqdn",
    "hardwaremodel": "os.hardware",
    "hostname": "networking.hostname",
    "ipaddress": "networking.ip",
    "ipaddress6": "networking.ip6",
    "lsbdistcodename": "os.distro.codename",
    "macaddress": "networking.mac",
    "memorysize": "memory.system.total",
    "netmask": "networking.netmask",
    "network": "networking.network",
    "operatingsystem": "os.name",
    "operatingsystemmajrelease": "os.release.major",
    "operatingsystemrelease": "os.release.full",
    "osfamily": "os.family",
    "physicalprocessorcount": "processors.physicalcount",
    "processorcount": "processors.count",
}
