"""A drill's verdict as JUnit XML, for CI servers."""

from pathlib import Path
from xml.etree import ElementTree

from cellring.reports.result import DrillResult
from cellring.topologies.model.plain_text import plain_text


def write_junit(path: Path, result: DrillResult) -> None:
    tests, name = result["tests"], plain_text(result["name"])
    failed = sum(1 for reasons in tests.values() if reasons)
    suite = ElementTree.Element("testsuite", name=name, tests=str(len(tests)), failures=str(failed))
    for test, reasons in tests.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=plain_text(test))
        if reasons:
            lines = [plain_text(reason) for reason in reasons]
            failure = ElementTree.SubElement(case, "failure", message="; ".join(lines))
            failure.text = "\n".join(lines)  # GitLab shows this, and not the message
    ElementTree.ElementTree(suite).write(path, "utf-8", xml_declaration=True)
