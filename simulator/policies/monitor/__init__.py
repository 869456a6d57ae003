"""The monitor: its checks, their analysis and their report."""

from simulator.policies.monitor.policy import Monitor

__all__ = ["Monitor"]
