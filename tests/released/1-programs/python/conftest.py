def pytest_hwpolicy_facts(config):
    return {"sw.torch": "2.9"}
