"""Drills: a lab, traffic through it, faults on a schedule, and an honest account of it all."""
