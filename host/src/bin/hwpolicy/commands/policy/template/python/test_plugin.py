from hwpolicy_sdk import Test
from hwpolicy_sdk.harness import FakeDevice, Harness
from plugin import Reserve


def test_only_large_tests_get_the_model() -> None:
    device = FakeDevice("cuda").fact("H100", True)
    policy = Harness().device(device).start(Reserve)
    assert len(policy.admit(Test("cuda"))) == 1
    assert policy.admit(Test("cuda", labels=["large"])) == []
