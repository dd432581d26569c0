"""The half of `hwpolicy audit` that runs inside pytest, once for each machine.

`plugin` is the entry. `machine` asks the engine for the machine's facts, and the `stand_in` modules
give them out through torch, NVML and amdsmi. `trial` starts each test, and `watch` stops it where
its work begins. A fact that the engine lacks is an `unknown.Unknown`.
docs/audit.md is the manual.
"""
