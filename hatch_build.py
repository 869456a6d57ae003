"""Stops an install that cannot work, before pip tries to compile a library for half an hour."""

import platform
import sys
import sysconfig

from hatchling.metadata.plugin.interface import MetadataHookInterface


def obstacle(system, machine, python):
    if system == "win-arm64":
        return "pyarrow has no wheel for Windows on ARM. Use the x64 Python, which runs there too."
    if system.startswith("macosx") and machine == "x86_64" and python >= (3, 14):
        return "numba has no wheel for this Python on an Intel Mac. Use Python 3.11 to 3.13."
    return None


class Platforms(MetadataHookInterface):
    def update(self, metadata):
        if reason := obstacle(sysconfig.get_platform(), platform.machine(), sys.version_info):
            raise SystemExit(f"hiresim cannot be installed here: {reason}")
