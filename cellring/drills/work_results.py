"""Turns the raw record of a round's workloads into figures."""

import re
from collections import Counter
from collections.abc import Iterator

from cellring.drills.record import RoundRecord
from cellring.drills.scenario import Command
from cellring.reports.result import FlowFigures, ProgramFigures, WorkloadResult
from cellring.traffic.collectives import Collective
from cellring.traffic.flows import Job
from cellring.traffic.pairs import part_numbers
from cellring.traffic.percentiles import percentiles
from cellring.traffic.user_programs import ProgramRecord

OUTPUT_SHOWN = 4_096  # bytes from the end of a program's output


def workload_results(number: int, record: RoundRecord) -> Iterator[WorkloadResult]:
    """One for each workload of the round with that number, unless the round never began."""
    if record.ended_at is None:
        return
    for place, workload in enumerate(record.plan.workloads, 1):
        result: WorkloadResult = {
            "name": workload.name,
            "kind": workload.kind,
            "round": number,
            "at": workload.at,
            "completion_s": None,
        }
        if isinstance(workload.task, Command):
            program = record.programs[workload.name]
            if program.started_at and program.ended_at:
                result["completion_s"] = round(program.ended_at - program.started_at, 4)
            file = output_file(number, place, workload.name)
            host = record.network.fabric.name(workload.task.host)
            result["program"] = _program_figures(workload.task, program, host, file)
        else:
            _add_flows(result, record.jobs[workload.name], record, record.ended_at)
        yield result


def output_file(round_number: int, place: int, name: str) -> str:
    """The name of the file for a program's output.

    >>> output_file(1, 2, "../web client")
    'run-1.2-web-client.log'
    """
    words = re.findall("[A-Za-z0-9]+", name[:40])
    return "-".join([f"run-{round_number}.{place}", *words]) + ".log"


def _program_figures(
    command: Command, program: ProgramRecord, host: str, file: str
) -> ProgramFigures:
    return {
        "host": host,
        "command": list(command.words),
        "background": command.background,
        "started": program.started_at is not None,
        "exit_status": program.status,
        "expected_status": command.exit_status,
        "output": program.error or program.output[-OUTPUT_SHOWN:].decode(errors="replace"),
        "output_file": file,
    }


def _add_flows(result: WorkloadResult, job: Job, record: RoundRecord, ended_at: float) -> None:
    started_at = job.started_at or ended_at
    times = [flow.finished_at - started_at for flow in job.flows.values() if flow.finished_at]
    flows = result["flows"] = _flow_figures(job, record)
    is_complete = bool(times) and not flows["unfinished"]
    if isinstance(job.pattern, Collective):
        is_complete = len(job.outcomes) == len(job.pattern.members)
        result["algorithm"] = job.pattern.algorithm
        result["correct"] = all(job.outcomes.values()) if is_complete else None
    seconds = max(times) if is_complete else ended_at - started_at
    received = sum(flow.received for flow in job.flows.values())
    result["completion_s"] = round(seconds, 4) if is_complete else None
    result["flow_s"] = percentiles(times, digits=4)
    result["bytes"] = received
    result["megabits"] = round(8 * received / seconds / 1e6, 3) if seconds > 0 else 0.0
    result["congestion_control"] = job.congestion_control


def _flow_figures(job: Job, record: RoundRecord) -> FlowFigures:
    last = record.events[-1] if record.events else record
    part_of = part_numbers(last.network.parts)
    fates: Counter[str] = Counter()
    error = None
    for (source, target), flow in job.flows.items():
        if flow.finished_at:
            fates["finished"] += 1
        elif {source, target} & last.failed_servers:
            fates["excused"] += 1
        elif part_of[source] != part_of[target]:
            fates["partitioned"] += 1
        else:
            fates["unfinished"] += 1
            if flow.error and not error:
                error = " to ".join(last.network.fabric.names([source, target])) + f": {flow.error}"
    return {
        "count": len(job.flows),
        "finished": fates["finished"],
        "excused": fates["excused"],
        "partitioned": fates["partitioned"],
        "unfinished": fates["unfinished"],
        "error": error,
    }
