"""What study.yaml and runs.csv hold."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from mrscale.files.schema import Document, Record, Uppercase
from mrscale.files.units import MAX_NODES, Bytes, BytesPerSecond, Count, Number
from mrscale.profile.schema import Limits
from mrscale.profile.values import Isolation

BASE_CONFIG = "base"  # the one configuration of a playbook that varies nothing
SETTLED = "stopped, as its answer had settled"  # such a run is not made again

RUN_COLUMNS = (
    *("run_id", "config_id", "nodes", "repetition", "job_id", "status", "excluded_reason"),
    *("makespan_s", "map_s", "reduce_s", "input_bytes", "maps", "reduces", "isolation"),
    *("node_managers", "outside_load_pct"),
)


class Conditions(Record):
    """What the runs were made under. Runs are comparable only while all of it stays the same."""

    isolation: Isolation
    cores: Number = Field(gt=0)  # of a worker's machine, which shared workers compete for
    containers_per_node: Count = Field(ge=1)
    node_bandwidth: BytesPerSecond | None = None  # where mrscale itself limited it
    measured_bandwidth: BytesPerSecond | None = None
    cpu_mflops: list[Number] = Field(default_factory=list)  # of one core of each worker
    slowstart: Number = Field(ge=0, le=1)
    input_bytes: Bytes
    input_digest: str  # of the input files' names and sizes
    versions: dict[str, str]
    jvm_options: list[str]
    limits: Limits | None = None


class ConfigConditions(Record):
    """The part of the conditions in which a study's configurations may differ."""

    slowstart: Number = Field(ge=0, le=1)
    input_bytes: Bytes
    input_digest: str
    limits: Limits | None = None


class Recipe(Document):
    """All that study.yaml holds where the runs were made elsewhere, and only their times known."""

    model_config = ConfigDict(extra="ignore")

    playbook: dict[str, Any]

    @property
    def is_of_times(self) -> bool:
        return "measured" in self.playbook


class Manifest(Recipe):
    model_config = ConfigDict(extra="forbid")

    inventory: dict[str, Any]
    conditions: Conditions
    configs: dict[str, ConfigConditions] = Field(default_factory=dict)  # by config_id

    def conditions_of(self, config_id: str) -> Conditions:
        return self.conditions.model_copy(update=dict(self.configs.get(config_id, {})))


class Run(Record):
    """The cells of a row that are read back. Times always come from the history itself."""

    model_config = ConfigDict(extra="ignore")

    run_id: str
    config_id: str = BASE_CONFIG
    nodes: Count = Field(ge=1, le=MAX_NODES)
    repetition: Count = Field(ge=1)
    job_id: str
    status: Annotated[Literal["SUCCEEDED", "FAILED", "KILLED"], Uppercase]
    excluded_reason: str = ""

    @property
    def counts(self) -> bool:
        return self.status == "SUCCEEDED" and not self.excluded_reason
