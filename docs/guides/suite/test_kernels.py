import pytest
import torch

GPUS = torch.cuda.device_count()
CAPABILITY = torch.cuda.get_device_capability() if GPUS else (0, 0)


def check_cast(dtype):
    ones = torch.ones(16, device="cuda")
    assert ones.to(dtype).float().equal(ones)


@pytest.mark.skipif(GPUS == 0, reason="needs a GPU")
def test_fp16():
    check_cast(torch.float16)


@pytest.mark.skipif(CAPABILITY < (8, 9), reason="needs fp8")
def test_fp8():
    check_cast(torch.float8_e4m3fn)


@pytest.mark.skipif(GPUS < 2, reason="needs 2 GPUs")
def test_copy():
    assert torch.ones(1, device="cuda:0").to("cuda:1").item() == 1


@pytest.mark.skipif(CAPABILITY < (8, 9) or GPUS < 2, reason="needs fp8 on 2 GPUs")
def test_fp8_copy():
    ones = torch.ones(1, device="cuda:0").to(torch.float8_e4m3fn)
    assert ones.to("cuda:1").item() == 1
