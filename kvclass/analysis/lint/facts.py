"""Facter's top-level names."""

_CORE = """aio_agent_version augeas az_metadata cloud disks dmi ec2_metadata ec2_userdata
facterversion filesystems fips_enabled gce hypervisors identity is_virtual kernel kernelmajversion
kernelrelease kernelversion load_averages memory mountpoints networking os partitions path
processors puppetversion ruby ssh system_uptime timezone virtual xen"""
_LEGACY = """architecture bios_vendor bios_version blockdevices boardmanufacturer chassistype
dhcp_servers domain fqdn gid hardwareisa hardwaremodel hostname id interfaces ipaddress ipaddress6
lsbdistcodename lsbdistdescription lsbdistid lsbdistrelease lsbmajdistrelease macaddress
manufacturer memoryfree memoryfree_mb memorysize memorysize_mb netmask netmask6 network network6
operatingsystem operatingsystemmajrelease operatingsystemrelease osfamily physicalprocessorcount
processorcount productname rubyplatform rubyversion selinux serialnumber swapfree swapsize uptime
uptime_days uptime_hours uptime_seconds uuid"""

FACTER_NAMES = frozenset(f"{_CORE} {_LEGACY}".split())
