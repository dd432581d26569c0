"""Runs pytest with these arguments, and prints each test's outcome as a row of JSON."""

import json
import subprocess
import sys
from xml.etree import ElementTree

command = ["pytest", "--strict-markers", "--junitxml=report.xml", *sys.argv[1:]]
finished = subprocess.run(command, stdout=sys.stderr)
rows = []
for test in ElementTree.parse("report.xml").iter("testcase"):
    outcomes = [child.tag for child in test if child.tag in ("skipped", "failure", "error")]
    rows.append([test.get("name"), *(outcomes or ["passed"])])
for row in sorted(rows):
    print(json.dumps(row))
sys.exit(finished.returncode)
