"""Moved to `gramdec.fuel`."""

from gramdec.fuel import STEPS_A_SECOND, Fuel, burn

__all__ = ["STEPS_A_SECOND", "Fuel", "burn"]
