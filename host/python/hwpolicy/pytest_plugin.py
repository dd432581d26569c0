"""The pytest plugin. docs/pytest.md is its manual.

Every pytest run loads it, marked tests or not. So it keeps to what pytest 6.2 and pluggy 0.13 have:
wrappers of the `hookwrapper` kind, no stash, and types such as `pytest.Config` in annotations only.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

import pytest
from _pytest.reports import CollectReport

from . import _client, _collection, _gates, _manifest, _marks, _options, _own_marks
from ._client import Error, Verdict
from ._gates import Device
from ._modules import Modules
from ._old_skips import OldSkips
from ._summary import Summary
from ._workers import Controller, Seat

if TYPE_CHECKING:
    from pluggy import Result

#: The verdict of each test that is undecided or invalid.
UNSETTLED: WeakKeyDictionary[pytest.Item, Verdict] = WeakKeyDictionary()
#: The seat of each run that is a worker of `--hw-workers`.
SEATS: WeakKeyDictionary[pytest.Config, Seat | None] = WeakKeyDictionary()
#: The runs whose tests have been collected, selected and judged.
JUDGED: WeakSet[pytest.Config] = WeakSet()
#: Enough for every block of 16 devices. Each worker imports the whole suite.
DEFAULT_MAX_WORKERS = 32
MARKERS = (
    "needs(requirement, pinned=False, reason=None): skip without the hardware",
    "xfail_on(requirement, reason=, strict=, raises=, run=): expect a failure on that hardware",
)


class Hooks:
    """What a conftest.py may implement."""

    @pytest.hookspec
    def pytest_hwpolicy_facts(self, config: pytest.Config) -> Mapping[str, object] | None:
        """Gives facts such as `{"sw.cuda": "12.8"}`. None is software that is absent."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    _own_marks.add_setting(parser)
    add = parser.getgroup("hwpolicy").addoption
    add("--hw-machine", metavar="M", help="judge a short form or a snapshot instead of probing")
    add(
        "--hw-expect",
        metavar="R",
        help="make every requirement an error unless the machine meets R",
    )
    add("--hw-config", metavar="FILE", help="hwpolicy's configuration; default: the nearest")
    add("--hw-platform", metavar="P", help="leave out other platforms' devices and faults")
    add("--hw-set", metavar="KEY=VALUE", action="append", default=[], help="supply a fact")
    add("--hw-max-skips", metavar="N", type=int, help="fail after more skips for hardware")
    add("--hw-manifest", metavar="FILE", help="write the selected tests and their requirements")
    add(
        "--hw-tests",
        metavar="FILE",
        default=os.environ.get("HWPOLICY_TESTS"),
        help="run exactly a shard's list; default: HWPOLICY_TESTS",
    )
    add("--hw-workers", action="store_true", help="run xdist workers on devices of their own")
    add(
        "--hw-max-workers",
        metavar="N",
        type=int,
        help=f"start at most N of those; default: --maxprocesses, or else {DEFAULT_MAX_WORKERS}",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask already, before the options are final."""
    _connect(early_config, vars(early_config.known_args_namespace))


def _connect(config: pytest.Config, given: Mapping[str, object]) -> None:
    if config in SEATS:
        return
    seat = SEATS[config] = Seat.take()
    client = _options.client_for(config, given, seat)
    # pytest may be run inside pytest, as pytester does.
    outer = _client.shared, _marks.registry
    _client.shared, _marks.registry = client, _marks.Registry()
    _marks.registry.markers = lambda: config.getini("markers")

    def restore() -> None:
        _client.shared, _marks.registry = outer

    config.add_cleanup(restore)


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    """Sets xdist's workers before xdist reads them."""
    option = config.option
    with contextlib.ExitStack() as stack:
        if option.hw_workers and not option.collectonly and not hasattr(config, "workerinput"):
            _set_workers(config, stack)
        yield


def _set_workers(config: pytest.Config, stack: contextlib.ExitStack) -> None:
    """`stack` holds the run's lease."""
    if sys.platform != "linux":
        raise pytest.UsageError("--hw-workers leases devices, and leases need Linux")
    if not config.pluginmanager.has_plugin("xdist"):
        raise pytest.UsageError("--hw-workers needs pytest-xdist")
    option = config.option
    if option.dist == "each":
        raise pytest.UsageError("--hw-workers runs each test once, so it cannot do --dist=each")
    limits = (option.hw_max_workers, option.maxprocesses, DEFAULT_MAX_WORKERS)
    max_workers = next(limit for limit in limits if limit is not None)
    if max_workers < 1:
        raise pytest.UsageError("--hw-workers needs at least one worker")
    try:
        controller = Controller(stack, max_workers, option.dist)
    except Error as error:
        raise pytest.UsageError(str(error)) from error
    if not controller.sets:
        return
    option.numprocesses = None
    if option.dist == "no":
        option.dist = "load"
    option.tx = ["popen"] * len(controller.sets)
    if option.maxworkerrestart is None:
        option.maxworkerrestart = str(4 * len(controller.sets))
    config.pluginmanager.register(controller, "hwpolicy-workers")
    config.pluginmanager.register(OldSkips(controller.folder), "hwpolicy-old-skips")


def pytest_plugin_registered(plugin: object) -> None:
    """A conftest.py may bring its facts after the first question, or ask while it is imported."""
    if hasattr(plugin, "pytest_hwpolicy_facts"):
        _client.shared._refresh_facts()


def pytest_configure(config: pytest.Config) -> None:
    def register(name: str) -> None:
        config.addinivalue_line("markers", f"{name}: selects tests by their hardware")

    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    for name, requirement in _own_marks.requirements(config).items():
        config.addinivalue_line("markers", f"{name}: needs {requirement}")
    # If a conftest loads this plugin, this is its first hook.
    _connect(config, vars(config.option))
    _marks.registry.on_name = register
    for name in _marks.registry.names:
        register(name)
    plugins = config.pluginmanager
    is_shard = bool(config.getoption("hw_tests"))
    plugins.register(Summary(config.getoption("hw_max_skips"), is_shard), "hwpolicy-summary")
    if is_shard or _client.shared.run == "routed":
        modules = Modules(has_workers=SEATS.get(config) is not None)
        plugins.register(modules, "hwpolicy-modules")
        if config.getoption("hw_manifest"):
            plugins.register(_manifest.Manifest(modules), "hwpolicy-manifest")


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    _client.shared._is_starting = False
    # The conftests are ready now, and may have added to the path that software is found on.
    _client.shared._refresh_facts()


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, Result[None], None]:
    """Judges after selection, so as not to change it, and checks deselected tests too."""
    collected = list(items)
    selection = yield
    if selection.excinfo:
        return
    seat = SEATS.get(config)
    try:
        if listed := config.getoption("hw_tests"):
            modules = config.pluginmanager.get_plugin("hwpolicy-modules")
            assert modules
            _manifest.keep_listed(config.invocation_params.dir / listed, modules, config, items)
        every = dict.fromkeys([*collected, *items])
        _own_marks.add_needs(config, every)
        needs = _collection.read(every)
        judged = _collection.judge(needs, has_workers=seat is not None)
        if seat:
            settled = {item for verdict, own in judged if verdict.verdict != "run" for item in own}
            judged += seat.place(items, settled)
        _check_expectation(config)
    except Error as error:
        judged = [(Verdict("invalid", str(error)), items)]
    for verdict, own in judged:
        skip = pytest.mark.skip(reason=_gates.skip_reason(verdict)).mark
        for item in own:
            if verdict.verdict == "skip":
                item.own_markers.append(skip)
            elif verdict.verdict != "run":
                UNSETTLED[item] = verdict
        if verdict.verdict == "invalid":
            file = own[0].nodeid.partition("::")[0] if own else ""
            report = CollectReport(file, "failed", verdict.reason, [])
            config.hook.pytest_collectreport(report=report)
    JUDGED.add(config)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    """pytest calls this after a usage error too, with an unfinished list."""
    config = session.config
    if not config.option.collectonly:
        _options.prepare_for_tests(config)
    is_first = getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0"
    manifest = config.pluginmanager.get_plugin("hwpolicy-manifest")
    # After a collection error, a list would lack that module's tests and yet look whole.
    if manifest and is_first and config in JUDGED and not session.testsfailed:
        try:
            manifest.write(Path(config.invocation_params.dir, config.option.hw_manifest), session)
        except (OSError, Error) as error:
            raise pytest.UsageError(f"--hw-manifest: {error}") from error


def _check_expectation(config: pytest.Config) -> None:
    """A runner that is not as expected fails even if no selected test has a requirement."""
    if expected := config.getoption("hw_expect") or os.environ.get("HWPOLICY_EXPECT"):
        bool(_client.shared.judge([{"needs": expected}])[0])


def pytest_runtest_setup(item: pytest.Item) -> None:
    """It follows ordinary skips, and comes before any fixture."""
    verdict = UNSETTLED.get(item)
    if verdict is not None:
        pytest.fail(f"{verdict.verdict}: {verdict.reason}", pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, None, None]:
    _gates.running.update(_collection.context(item))
    Error.latest = None
    if seat := SEATS.get(item.config):
        _gates.running["among"] = seat.sets[seat.number]
    if item not in UNSETTLED:
        try:
            _own_marks.expect_failures(item)
        except Error as error:
            UNSETTLED[item] = Verdict("undecided", str(error))
    yield
    _gates.running.clear()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, Result[pytest.TestReport], None]:
    """An `xfail` mark must not turn a broken driver into an expected failure."""
    made = yield
    if made.excinfo:
        return
    report = made.get_result()
    if (item in UNSETTLED or Error.latest) and hasattr(report, "wasxfail"):
        if Error.latest:
            report.longrepr = str(Error.latest)
        del report.wasxfail
        report.outcome = "failed"


@pytest.fixture
def hw_devices(request: pytest.FixtureRequest) -> list[Device]:
    """The devices that meet the test's `needs`, or with none, every one that it may use."""
    if parts := [mark.args[0] for mark in request.node.iter_markers("needs")]:
        return _gates.require(_collection.joined(parts), pinned=True)
    return _gates.usable_devices()


@pytest.fixture
def hw_platform(request: pytest.FixtureRequest) -> str | None:
    """The item's platform, where `hardware_test` has made one item for each."""
    return getattr(request, "param", None)
