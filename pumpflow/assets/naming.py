"""The names by which Dagster knows a fleet's assets, partitions and jobs."""

from dataclasses import dataclass
from typing import Any

import dagster as dg

from pumpflow.settings.project import Fleet


@dataclass(frozen=True)
class Names:
    fleet: Fleet

    def __call__(self, thing: str) -> str:
        return f"{self.group}_{thing}"

    @property
    def group(self) -> str:
        return self.fleet.name.replace("-", "_")

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.fleet.name, asset])

    @property
    def features(self) -> str:
        return self.fleet.traits.features_asset

    @property
    def units(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self("units"))

    def asset(
        self,
        name: str,
        *,
        after: list[str],
        kinds: set[str],
        version: object,
        checks: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        """The arguments of `dg.asset`; `checks` maps each check's name to its description."""
        key = self.key(name)
        return {
            "key": key,
            "group_name": self.group,
            "deps": [self.key(asset) for asset in after],
            "kinds": kinds,
            "code_version": str(version),
            "check_specs": [
                dg.AssetCheckSpec(n, asset=key, description=d) for n, d in (checks or {}).items()
            ],
        }
