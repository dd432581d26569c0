"""Runs pytest with these arguments, and prints each test's outcome as a row of JSON."""

import json
import subprocess
import sys
from xml.etree import ElementTree

command = ["pytest", "--strict-markers", "--junitxml=report.xml", *sys.argv[1:]]
finished = subprocess.run(command, stdout=sys.stderr)
outcomes = {}
for test in ElementTree.parse("report.xml").iter("testcase"):
    ends = [child for child in test if child.tag in ("skipped", "failure", "error")]
    outcomes[test.get("name")] = ends[0].get("type", ends[0].tag) if ends else "passed"
print(json.dumps(outcomes, sort_keys=True))
sys.exit(finished.returncode)
