def pytest_hwpolicy_facts(config):
    return {"sw.nccl": None}
