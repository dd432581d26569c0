"""The JSON Schemas, against what the binary really reads and writes."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomli
from jsonschema import Draft202012Validator

HWPOLICY = Path(sys.executable).parent / "hwpolicy"


def run(*arguments, stdin=""):
    return subprocess.run([HWPOLICY, *arguments], input=stdin, capture_output=True, text=True)


def schema(name):
    generated = json.loads(run("generate", f"{name}-schema").stdout)
    Draft202012Validator.check_schema(generated)
    return generated


def fits(value, to):
    return Draft202012Validator(to).is_valid(value)


@pytest.mark.parametrize(
    "name, fence, parse, slip",
    [
        ("config", "hwpolicy.toml", tomli.loads, "[defines]"),
        ("snapshot", "runner.json", json.loads, '{"format": 1, "devices": [{}]}'),
        ("fleet", "fleet.toml", tomli.loads, "tests = 'a'\n[[runner]]\nname = 'no machine'"),
        ("test-list", "all.jsonl", json.loads, '{"id": "a"}'),
    ],
)
def test_a_schema_accepts_the_docs_examples_and_refuses_a_slip(
    repository, name, fence, parse, slip
):
    docs = "".join(page.read_text() for page in (repository / "docs").glob("*.md"))
    examples = re.findall(rf"```\w+ {fence}\n(.*?)```", docs, re.S)
    assert examples
    if fence.endswith(".jsonl"):
        examples = "".join(examples).splitlines()
    for example in examples:
        Draft202012Validator(schema(name)).validate(parse(example))
    assert not fits(parse(slip), schema(name))


@pytest.mark.parametrize(
    "text, definition",
    [
        ("zzz = 1", None),
        ("[[policy]]\nzzz = 1", "policy"),
        ("[[policy]]\npath = 'a.wasm'\nlimits.zzz = 1", "limits"),
    ],
)
def test_the_config_schema_has_the_keys_that_the_host_reads(tmp_path, text, definition):
    (tmp_path / "file").write_text(text)
    message = run("devices", "--config", tmp_path / "file").stderr
    part = schema("config")["$defs"][definition] if definition else schema("config")
    assert set(re.search("the choices are (.*)", message)[1].split(", ")) == set(part["properties"])


EVERY_SETTING = """
[devices]
aliases.big = "x1"
archs.sm_130 = { like = "sm_90", has = ["fp4"], lacks = ["tma"], warp = 32, shared_memory_kib = 1 }
[devices.models.x1]
arch = "sm_130"
platform = "cuda"
memory_mib = 1
units = 1
pci_ids = ["10de:ffff"]
[health]
error = "broken"
recovery_action = "warn"
remap_failed = "ignore"
remap_pending = "broken"
ecc_uncorrected = "broken"
fabric = "warn"
compute_mode = "ignore"
mask = "warn"
alarm = "broken"
[marks]
preset = "cards"
routes.X1 = "big"
strict = true
count_mark = "cards_{count}"
count_argument = "n"
mark_one_card = true
[marks.platforms.cuda]
resources = ["X1"]
marks = ["{resource}"]
borrows = ["rocm"]
allow_unknown = true
skips = true
"""


def test_the_standard_policies_take_every_key_of_the_config_schema(tmp_path):
    (tmp_path / "file").write_text(EVERY_SETTING)
    ran = run("eval", "--config", tmp_path / "file", "--machine", "x1", "big and fp4")
    assert ran.returncode == 0, ran.stderr

    config, definitions = tomli.loads(EVERY_SETTING), schema("config")["$defs"]
    assert fits(config, schema("config"))
    for name, table in [
        ("devices", config["devices"]),
        ("arch", config["devices"]["archs"]["sm_130"]),
        ("model", config["devices"]["models"]["x1"]),
        ("health", config["health"]),
        ("marks", config["marks"]),
        ("mark-platform", config["marks"]["platforms"]["cuda"]),
    ]:
        assert set(table) == set(definitions[name]["properties"])


FLEET = str(Path(__file__).parents[1] / "released/1-programs/fleet/fleet.toml")
REQUESTS = [
    {"op": "about", "id": 1},
    {"op": "set", "facts": {"sw.cuda": "12.8"}},
    {"op": "unset", "facts": ["0:acme.rack"]},
    {"op": "installed", "facts": {"sw.torch": "absent"}},
    {"op": "probe"},
    {"op": "reload"},
    {"op": "eval", "needs": "fp8", "test": "a", "labels": ["b"], "among": [0], "explain": True},
    {"op": "batch", "tests": [{"needs": "rocm", "leading": True}, {"needs": "typo"}]},
    {"op": "eval_on", "machine": {"format": 1, "devices": []}, "tests": [{"needs": "cpu"}]},
    {"op": "fits", "test": {"needs": "cuda"}, "sets": [[0], [0, 1]]},
    {"op": "mask", "devices": [1]},
    {"op": "devices"},
    {"op": "snapshot"},
    {"op": "doctor"},
    {"op": "name", "scheme": "jax", "names": ["NVIDIA H100"]},
    {"op": "archs", "needs": "fp8", "local": True},
    {"op": "marks", "res": [["cuda", "H100"]], "cards": {"cuda": 4}},
    {"op": "plan", "kind": "mig", "items": ["3g.40gb"], "device": 0},
    {"op": "fleet_check", "fleet": FLEET},
    {"op": "fleet_plan", "fleet": FLEET, "per_platform": True, "max_seconds": 60},
    {"op": "lease", "name": "a", "needs": "cuda", "share": 2, "timeout": 0.5},
    {"op": "poll", "name": "a"},
    {"op": "release", "name": "b"},
    {"op": "leases"},
]


def serve(requests):
    ran = run("serve", "--machine", "2xH100", stdin="\n".join(map(json.dumps, requests)))
    responses = [json.loads(line) for line in ran.stdout.splitlines()]
    assert len(responses) == len(requests)
    return responses


def test_every_operation_and_its_result_fit_the_schemas():
    of_request, of_response = schema("request"), schema("response")
    results = {result["title"]: result for result in of_response["$defs"]["Success"]["anyOf"]}
    operations = [operation["properties"]["op"]["const"] for operation in of_request["oneOf"]]
    assert [request["op"] for request in REQUESTS] == operations == list(results)

    for request, response in zip(REQUESTS, serve(REQUESTS)):
        Draft202012Validator(of_request).validate(request)
        Draft202012Validator(of_response).validate(response)
        of_result = {**results[request["op"]], "$defs": of_response["$defs"]}
        Draft202012Validator(of_result).validate(response["result"])
    assert not fits({"result": {"verdict": "run", "devices": "all", "count": 2}}, of_response)


def test_the_request_schema_refuses_what_serve_refuses():
    slips = [
        {"op": "evl"},
        {"op": "eval"},
        {"op": "eval", "needs": "cuda", "nedes": "cuda"},
        {"op": "mask", "devices": [2**32]},
        {"op": "marks", "cards": {"cuda": "two"}},
    ]
    for slip, response in zip(slips, serve(slips)):
        assert response["error"]["kind"] == "invalid"
        assert fits(response, schema("response"))
        assert not fits(slip, schema("request"))


@pytest.mark.parametrize(
    "name", ["snapshot", "config", "fleet", "test-list", "request", "response"]
)
def test_a_schema_speaks_json_and_not_rust(name):
    assert not re.findall(r"crate::|Self::|`None`|uint32|\\n", json.dumps(schema(name)))
