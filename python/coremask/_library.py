"""The library's functions. Each takes and returns the JSON forms, and holds no rule."""

from __future__ import annotations

import json
import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ._errors import InputError
from ._node import call, held, to_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import types

    Path = str | os.PathLike[str]


def json_options(options: Mapping[str, object] | None, keywords: Mapping[str, object]) -> dict[str, Any]:
    """Joins a JSON form and keywords in Python's spelling. None stands for an option that is not given."""
    if not isinstance(options, Mapping | None):
        raise InputError("invalid-argument", f"Options are keywords or a dictionary, not {options!r}.")
    respelt = {re.sub("_([a-z])", lambda match: match[1].upper(), name): value for name, value in keywords.items()}
    return {name: value for name, value in {**(options or {}), **respelt}.items() if value is not None}


def on_this_host(options: Mapping[str, object] | None, keywords: Mapping[str, object]) -> dict[str, Any]:
    """The child's own environment is that of the moment when it started."""
    return {"env": dict(os.environ), **json_options(options, keywords)}


def lease_request(options: Mapping[str, object] | None, keywords: Mapping[str, object]) -> dict[str, Any]:
    request = {"command": os.path.basename(sys.executable), **on_this_host(options, keywords)}
    return request | {"waitMs": "Infinity"} if request.get("waitMs") == math.inf else request


class _Drawn(dict[str, Any]):
    """A result that a notebook shows as the command prints it."""

    def __init__(self, result: Mapping[str, Any], drawing: str, scenario: str) -> None:
        super().__init__(result)
        self._drawing, self._scenario = drawing, scenario
        self._pictures: dict[str, str] = {}

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        if not self._pictures:
            result = [self] if self._drawing == "drawPlan" else []
            self._pictures = call(self._drawing, json.loads(self._scenario), *result)
        return dict(self._pictures)

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_()["text/html"]


def _read(scenario: types.Scenario | Path) -> types.ScenarioFile:
    return read_scenario(scenario) if isinstance(scenario, str | os.PathLike) else {"scenario": scenario, "diagnostics": []}


def _drawn(name: str, drawing: str, scenario: types.Scenario | Path, *options: object) -> Any:
    file = _read(scenario)
    result = call(name, file["scenario"], *options)
    result["diagnostics"][:0] = file["diagnostics"]
    return _Drawn(result, drawing, to_json(file["scenario"]))


def explain(request: types.ExplainInput | None = None, /, **keywords: Unpack[types.ExplainKeywords]) -> types.ExplainResult:
    """What settings really do on a device, as in `explain(device="mi300x", settings=os.environ)`."""
    return cast("types.ExplainResult", call("explain", json_options(request, keywords)))


def plan(scenario: types.Scenario | Path) -> types.Plan:
    """Disjoint slices for a scenario, or for a scenario file. One that cannot be met has no tenants, and says why."""
    return cast("types.Plan", _drawn("plan", "drawPlan", scenario))


def simulate(
    scenario: types.Scenario | Path, options: types.SimulateOptions | None = None, **keywords: Unpack[types.SimulateKeywords]
) -> types.Simulation:
    """Each tenant's latency, without the hardware."""
    given = json_options(options, keywords)
    if "record" in given:
        raise InputError("invalid-argument", 'A recording has no JSON form. "coremask simulate --trace" writes one to a file.')
    return cast("types.Simulation", _drawn("simulate", "drawSimulation", scenario, given))


def _file(path: object) -> object:
    if path == "-":
        raise InputError("invalid-argument", 'The library does not read standard input. Name a file in place of "-".')
    return path


def read_scenario(path: Path) -> types.ScenarioFile:
    """A scenario file, with the device file and the traces that it names."""
    return cast("types.ScenarioFile", call("readScenario", _file(path), takes_paths=True))


def read_profile(
    traces: Path | Sequence[types.TraceFile],
    options: types.ProfileOptions | None = None,
    **keywords: Unpack[types.ProfileKeywords],
) -> types.ImportedProfile:
    """A tenant from a profiler's trace, or from several of one model on slices of different sizes."""
    profile = call("readProfile", _file(traces), json_options(options, keywords), takes_paths=True)
    return cast("types.ImportedProfile", profile)


def apply(
    scenario: types.Scenario | Path, options: types.ApplyOptions | None = None, **keywords: Unpack[types.ApplyKeywords]
) -> types.Application:
    """Books a whole plan as leases that are named after its tenants."""
    source = {"source": os.path.realpath(scenario)} if isinstance(scenario, str | os.PathLike) else {}
    given = source | on_this_host(options, keywords)
    file = _read(scenario)
    result = call("apply", file["scenario"], given, takes_paths=True)
    result["diagnostics"][:0] = file["diagnostics"]
    return cast("types.Application", result)


def acquire(options: types.AcquireOptions | None = None, /, **keywords: Unpack[types.AcquireKeywords]) -> types.Lease:
    """Books a slice, and confines nothing. Without a `name` it lasts until it is released or this process ends."""
    lease: types.Lease = call("acquire", lease_request(options, keywords), takes_paths=True)
    if lease["pid"] is not None:
        held[lease["id"]] = lease["ledger"]
    return lease


def release(
    lease: str | types.Lease, options: types.LedgerOptions | None = None, **keywords: Unpack[types.LedgerKeywords]
) -> bool:
    """Ends a lease, given by its name, its id or what `acquire` returned. False if there was none."""
    given = on_this_host(options, keywords)
    if isinstance(lease, Mapping):
        given.setdefault("stateDir", os.path.dirname(lease["ledger"]["path"]))
        lease = lease["id"]
    was_held: bool = call("release", lease, given, takes_paths=True)
    held.pop(lease, None)
    return was_held


def list_leases(options: types.LedgerOptions | None = None, /, **keywords: Unpack[types.LedgerKeywords]) -> types.LeaseList:
    """The live leases, and the requests that wait."""
    return cast("types.LeaseList", call("listLeases", on_this_host(options, keywords), takes_paths=True))
