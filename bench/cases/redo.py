"""Parsing the statements that Oracle's LogMiner gives."""

from bench import measure
from bench.lab import BINARY, Lab
from bench.results import Result
from testbed import programs

STATEMENTS = 3_000_000
DISTINCT = 10_000
TARGET_PER_SECOND = 1_000_000


def parse(lab: Lab) -> list[Result]:
    programs.run("cmake", "--build", BINARY.parent, "--target", "redo_parse")
    command = [str(BINARY.parent / "redo_parse"), str(STATEMENTS)]
    sample = measure.summarise(measure.run(command) for _ in range(lab.rounds))
    ids, size, allocations = map(int, measure.run(command).output.split())
    measure.require(ids == sum(range(DISTINCT)) * STATEMENTS // DISTINCT, "ids were misread")
    rate = STATEMENTS / sample.seconds
    return [
        Result(
            f"parse and decode Oracle redo, {size // STATEMENTS} bytes a statement",
            sample,
            figure=f"{rate / 1e6:.1f}M/s",
            target=f"1M/s on one core, and no allocation: {allocations}",
            met=rate >= TARGET_PER_SECOND and allocations == 0,
        )
    ]
