"""`hardware_marks` and `hardware_test`, beside the marks that they stand for."""

OURS = """
from hwpolicy import hardware_marks, hardware_test

@hardware_test(res={"cuda": "H100", "rocm": "MI325"}, num_cards={"cuda": 2})
def test_pair(): pass

@pytest.mark.parametrize("n", [pytest.param(1, marks=hardware_marks(res={"npu": "A2"})), 2])
def test_parameter(n): pass

@pytest.mark.L4
def test_written_by_hand(): pass
"""

PLAIN = """
m = pytest.mark

@m.gpu
@m.H100
@m.cuda
@m.distributed_cuda(num_cards=2)
@m.MI325
@m.rocm
def test_pair(): pass

@pytest.mark.parametrize("n", [pytest.param(1, marks=[m.npu, m.A2]), 2])
def test_parameter(n): pass

@pytest.mark.L4
def test_written_by_hand(): pass
"""

NAMES = "markers=gpu\nH100\ncuda\ndistributed_cuda\nMI325\nrocm\nnpu\nA2\nL4\nB60"


def test_adoption_changes_no_id_and_no_selection(suite):
    def selected(source, *options):
        lines = suite(source, "--collect-only", "-q", "--hw-machine=L4", *options).outlines
        return [line for line in lines if "::" in line]

    for expression in [
        "not B60",
        "H100 and rocm",
        "not gpu",
        "distributed_cuda(num_cards=2)",
        "A2 or L4",
    ]:
        ours = selected(OURS, "-m", expression)
        assert ours and ours == selected(PLAIN, "-m", expression, "-o", NAMES)


def test_too_few_cards_skip_and_a_fault_is_an_error(suite, broken):
    suite(OURS, "--hw-machine=cpu").assert_outcomes(passed=4)
    suite(OURS, "--hw-machine=L4", "-n2").assert_outcomes(passed=3, skipped=1)
    suite(OURS, f"--hw-machine={broken}").assert_outcomes(passed=3, errors=1)


def test_a_conftest_may_ask_first_and_a_slip_is_a_value_error(suite, pytester):
    pytester.makeconftest(
        "import hwpolicy\nFOUR = hwpolicy.hardware_marks(res={'cuda': 'L4'}, num_cards=4)"
    )
    source = """
from conftest import FOUR

@pytest.mark.parametrize("n", [pytest.param(4, marks=FOUR)])
def test_four(n): pass

def test_slip():
    with pytest.raises(ValueError, match="A100"):
        hwpolicy.hardware_marks(res={"cuda": "A100"})
"""
    suite(source, "--hw-machine=L4").assert_outcomes(passed=1, skipped=1)


TAGGED = """
[tool.hwpolicy.marks]
preset = "cards"

[tool.pytest.ini_options]
markers = [
  "cuda: [hardware-platform] [gpu] NVIDIA", "rocm: [hardware-platform] AMD", "gpu: any of them",
  "H100: [hardware-resource] [cuda] one", "H800: [hardware-resource] [cuda] another",
  "MI325: [hardware-resource] [rocm] one",
  "cards_1: [hardware-cards] one", "cards_2: [hardware-cards] two",
  "cards_4: [hardware-cards] four",
]
"""


def test_the_cards_preset_follows_the_present_helper(suite, pytester):
    pytester.makepyprojecttoml(TAGGED)
    source = """
from hwpolicy import hardware_marks, hardware_test

def test_marks():
    marks = hardware_marks(res={"cuda": ["H100", "H800"], "rocm": "MI325"})
    assert [mark.name for mark in marks] == "gpu H100 H800 cuda cards_1 MI325 rocm cards_1".split()

@pytest.mark.parametrize("res, cards, cause", [
    ({"rocm": "H100"}, 1, "unknown rocm resource"),
    ({"cuda": "L4"}, 1, "unknown cuda resource"),
    ({"npu": "A9"}, 1, "unknown npu resource"),
    ({"rocm": ["MI325", "MI325"]}, 1, "two resources"),
    ({"cuda": []}, 1, "empty"),
    ({"cuda": "H100"}, 3, "3 cards"),
    ({"cuda": "H100", "rocm": "MI325"}, {"cuda": 2}, "differ by platform"),
])
def test_refusal(res, cards, cause):
    with pytest.raises(ValueError, match=cause):
        hardware_marks(res=res, num_cards=cards)

@hardware_test(res={"cuda": "H800", "rocm": "MI325"}, num_cards={"cuda": 4, "rocm": 2})
def test_split(): pass

@hardware_test(res={"cuda": "H100", "rocm": "MI325"}, num_cards={"cuda": 2, "rocm": 2})
def test_whole(): pass
"""
    suite(source, "--hw-machine=4xH100").assert_outcomes(passed=10, skipped=1)
    suite(source, "--hw-machine=2xH100", "-k", "split").assert_outcomes(skipped=2, deselected=9)
    for expression, selected in [
        ("cards_2", ["test_split[rocm]", "test_whole"]),
        ("gpu and cards_4 and H800", ["test_split[cuda]"]),
        ("H800 and cards_2", []),
    ]:
        lines = suite(source, "--collect-only", "-q", "--hw-machine=cpu", "-m", expression).outlines
        assert [line.split("::")[1] for line in lines if "::" in line] == selected
