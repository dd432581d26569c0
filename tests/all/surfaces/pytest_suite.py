"""A test for each request in requests.json. What becomes of each is written to answers.jsonl."""

import json
from pathlib import Path

import hwpolicy
import pytest

REQUESTS = json.loads(Path("requests.json").read_text())


def marks_of(request):
    needs = pytest.mark.needs(request["needs"], pinned=not request["leading"])
    return [needs, *(getattr(pytest.mark, label) for label in request["labels"])]


@pytest.mark.parametrize("given", [pytest.param(own, marks=marks_of(own)) for own in REQUESTS])
def test_request(given, record_property):
    verdict = hwpolicy.check(given["needs"], pinned=not given["leading"])
    record_property("answer", [verdict.verdict, verdict.reason, verdict.devices])


class Recorder:
    def pytest_runtest_logreport(self, report):
        if report.when == "setup" and report.skipped:
            answer = ["skip", report.longrepr[2].removeprefix("Skipped: hwpolicy: "), []]
        elif report.when == "setup" and report.failed:
            verdict, reason = report.longreprtext.split(": ", 1)
            # A mistake's reason starts with its file, line and mark.
            answer = [verdict, reason.split("'): ", 1)[-1], []]
        elif report.when == "call":
            answer = dict(report.user_properties)["answer"]
            assert answer[0] == "run", "the mark let a test run that `check` would not"
        else:
            return
        with open("answers.jsonl", "a") as answers:
            print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    pytest.main([__file__, "--continue-on-collection-errors"], plugins=[Recorder()])
