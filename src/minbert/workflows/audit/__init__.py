from typing import Any

from minbert.console import say
from minbert.workflows.plan import Plan


def audit(plan: Plan) -> Any:
    return plan.corpus.leaks


def say_findings(report: Any) -> list[dict[str, Any]]:
    for leak in report:
        say(
            f"{leak.task}: {len(leak.lines)} rows of {leak.file} repeat {leak.repeated_rows} of {leak.repeated_file}"
        )
    return []
