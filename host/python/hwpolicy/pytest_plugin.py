"""The pytest plugin. docs/pytest.md is its manual."""

import contextlib
import os
from collections.abc import Generator, Mapping
from pathlib import Path

import pytest

from . import _client, _collection, _gates, _marks
from ._client import Client, Error, Verdict
from ._gates import SKIP_PREFIX, Device
from ._summary import Summary
from ._workers import Controller, Seat

VERDICT = pytest.StashKey[Verdict]()
SEAT = pytest.StashKey[Seat | None]()
PASSED_ON = ("machine", "expect", "config", "platform")


class Hooks:
    """What a conftest.py may implement."""

    @pytest.hookspec
    def pytest_hwpolicy_facts(self, config: pytest.Config) -> Mapping[str, object] | None:
        """Gives facts such as `{"sw.cuda": "12.8"}`. It is called only when they are needed."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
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


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask already, before the options are final."""
    _connect(early_config, vars(early_config.known_args_namespace))


def _connect(config: pytest.Config, given: Mapping[str, object]) -> None:
    def path(value: object) -> str:
        return str(config.invocation_params.dir / str(value))

    chosen = {name: given.get(f"hw_{name}") for name in PASSED_ON}
    chosen["config"] = chosen["config"] and path(chosen["config"])
    seat = config.stash[SEAT] = Seat.take()
    chosen["machine"] = seat.folder / "machine.json" if seat else chosen["machine"]
    options = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    facts = given.get("hw_set")
    options += [f"--set={fact}" for fact in (facts if isinstance(facts, list) else [])]
    client = Client(options, str(config.invocation_params.dir))

    def from_conftests() -> dict[str, object]:
        answers = config.hook.pytest_hwpolicy_facts(config=config)
        typed = {option.split("=")[1] for option in options if option.startswith("--set=")}
        return {key: own[key] for own in answers[::-1] for key in own if key not in typed}

    client.facts = from_conftests
    client.run = "routed" if seat or given.get("hw_manifest") else "plain"
    # pytest may be run inside pytest, as pytester does.
    outer = _client.shared, _marks.registry
    _client.shared, _marks.registry = client, _marks.Registry()

    def restore() -> None:
        _client.shared, _marks.registry = outer

    config.add_cleanup(restore)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """Sets xdist's workers before xdist reads them."""
    option = config.option
    if not option.hw_workers or option.collectonly or hasattr(config, "workerinput"):
        return (yield)
    if not config.pluginmanager.has_plugin("xdist"):
        raise pytest.UsageError("--hw-workers needs pytest-xdist")
    with contextlib.ExitStack() as stack:
        try:
            controller = Controller(stack)
        except Error as error:
            raise pytest.UsageError(str(error)) from error
        if controller.sets:
            option.numprocesses, option.dist, option.tx = (
                None,
                "load",
                ["popen"] * len(controller.sets),
            )
            if option.maxworkerrestart is None:
                option.maxworkerrestart = str(4 * len(controller.sets))
            config.pluginmanager.register(controller, "hwpolicy-workers")
        return (yield)


def pytest_configure(config: pytest.Config) -> None:
    def register(name: str) -> None:
        config.addinivalue_line("markers", f"{name}: selects tests by their hardware")

    config.addinivalue_line(
        "markers", "needs(requirement, pinned=False): skip without the hardware"
    )
    if _client.shared.folder is None:
        _connect(config, vars(config.option))
    _marks.registry.on_name = register
    for name in _marks.registry.names:
        register(name)
    ceiling = 0 if config.getoption("hw_tests") else config.getoption("hw_max_skips")
    config.pluginmanager.register(Summary(ceiling), "hwpolicy-summary")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """Judges after selection, so as not to change it, and checks deselected tests too."""
    collected = list(items)
    yield
    seat = config.stash[SEAT]
    try:
        if listed := config.getoption("hw_tests"):
            _collection.keep_listed(config.invocation_params.dir / listed, config, items)
        needs = _collection.read(dict.fromkeys([*collected, *items]))
        judged = _collection.judge(needs, all_pinned=seat is not None)
        if seat:
            settled = {item for verdict, own in judged if verdict.verdict != "run" for item in own}
            judged.append(seat.place(items, settled))
        _check_expectation(config)
    except Error as error:
        judged = [(Verdict("invalid", str(error)), items)]
    for verdict, own in judged:
        skip = pytest.mark.skip(reason=SKIP_PREFIX + verdict.reason).mark
        for item in own:
            item.stash[VERDICT] = verdict
            if verdict.verdict == "skip":
                item.own_markers.append(skip)
        if verdict.verdict == "invalid":
            file = own[0].nodeid.partition("::")[0] if own else ""
            report = pytest.CollectReport(file, "failed", verdict.reason, [])
            config.hook.pytest_collectreport(report=report)
    is_first = getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0"
    if (manifest := config.getoption("hw_manifest")) and is_first:
        try:
            _collection.write_manifest(Path(config.invocation_params.dir, manifest), items)
        except (OSError, Error) as error:
            raise pytest.UsageError(f"--hw-manifest: {error}") from error


def _check_expectation(config: pytest.Config) -> None:
    """A runner that is not as expected fails even if no selected test has a requirement."""
    if expected := config.getoption("hw_expect"):
        bool(_client.shared.judge([{"needs": expected}])[0])


def pytest_runtest_setup(item: pytest.Item) -> None:
    """It follows ordinary skips, and comes before any fixture."""
    verdict = item.stash.get(VERDICT, None)
    if verdict is not None and verdict.verdict in ("undecided", "invalid"):
        pytest.fail(f"{verdict.verdict}: {verdict.reason}", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    _gates.running.update(_collection.context(item))
    Error.latest = None
    if seat := item.config.stash[SEAT]:
        _gates.running["among"] = seat.sets()[seat.number]
    try:
        return (yield)
    finally:
        _gates.running.clear()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """An `xfail` mark must not turn a broken driver into an expected failure."""
    report = yield
    verdict = item.stash.get(VERDICT, None)
    is_unsettled = verdict is not None and verdict.verdict in ("undecided", "invalid")
    if (is_unsettled or Error.latest) and hasattr(report, "wasxfail"):
        report.longrepr = str(Error.latest) if Error.latest else report.longrepr
        del report.wasxfail
        report.outcome = "failed"
    return report


@pytest.fixture
def hw_devices(request: pytest.FixtureRequest) -> list[Device]:
    """The devices that meet the test's `needs`, or with none, every visible one."""
    parts = [mark.args[0] for mark in request.node.iter_markers("needs")]
    return _gates.require(_collection.joined(parts), pinned=True) if parts else _gates.devices()
