"""A suite that came from vllm-omni's helpers."""

import pytest
from hwpolicy import hardware_marks, hardware_test


@hardware_test(res={"cuda": "H100", "rocm": "MI325"}, num_cards={"cuda": 4})
def test_four_cards(request):
    assert request.node.get_closest_marker("distributed_cuda").kwargs == {"num_cards": 4}


@hardware_test(res={"cuda": "L4"})
def test_one_card(request):
    assert {"gpu", "L4", "cuda"} <= {mark.name for mark in request.node.iter_markers()}


@pytest.mark.parametrize(
    "n", [pytest.param(2, marks=hardware_marks(res={"npu": "A2"}, num_cards=2))]
)
def test_parameter(request, n):
    assert request.node.get_closest_marker("distributed_npu").kwargs == {"num_cards": n}
