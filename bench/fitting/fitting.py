"""Fits the weights of `Costs` to timed samples.

The *regret* of a choice is its time over that of the kernel's fastest candidate.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, geometric_mean

import click

from bench.fitting.samples import Candidate, Sample, Samples
from bench.report import number, print_table
from matrixopt.target.costs import Costs

# Those that `Bill.cycles` reads, each with a usual size. The other numbers have gone into the counts.
WEIGHTS = {
    "permute_slots": 2,
    "shuffle_weight": 0.6,
    "wide_shuffle_weight": 0.75,
    "load_weight": 0.8,
    "store_weight": 0.3,
    "store_port_weight": 0.4,
    "arithmetic_weight": 0.8,
    "contention": 5,
    "instruction_cycles": 0.04,
    "shuffle_cycles": 0.1,
    "store_cycles": 0.3,
    "index_vector_cycles": 0.3,
    "spill_cycles": 2.5,
    "loop_cycles": 2,
    "upper_halves_cycles": 0.9,
    "overlap_check_cycles": 2,
    "exposed_chain_share": 0.3,
    "exposed_wait_share": 0.3,
}
LEAST = {"permute_slots": 1, "contention": 1, "arithmetic_weight": 0.1}
STEPS = (0.6, 0.6, 0.3, 0.3, 0.15, 0.08)  # one for each sweep over the weights, in usual sizes
BLUR = 0.02  # prices this close share the choice, which makes the loss smooth
STIFFNESS = 0.0005  # the regret that moving a weight by its usual size must save
HELD_OUT = 4  # one sample in so many
SHOWN = 12

Chooser = Callable[[Sample], Candidate]


def _expected_regret(sample: Sample, costs: Costs) -> float:
    """As a logarithm."""
    prices = [each.cycles(costs) for each in sample.candidates]
    cheapest, least = min(prices), sample.least_nanoseconds
    odds = [(cheapest / price) ** (1 / BLUR) for price in prices]
    return fmean([math.log(each.nanoseconds / least) for each in sample.candidates], odds)


def fit(samples: Sequence[Sample], start: Costs) -> Costs:
    """By descent along one weight at a time."""

    def loss(costs: Costs) -> float:
        moves = ((getattr(costs, name) - getattr(start, name)) / size for name, size in WEIGHTS.items())
        regret = fmean(_expected_regret(sample, costs) for sample in samples)
        return regret + STIFFNESS * sum(move**2 for move in moves)

    best, least = start, loss(start)
    for step in STEPS:
        for name, size in WEIGHTS.items():
            for direction in (1, -1):
                while True:
                    value = round(max(LEAST.get(name, 0), getattr(best, name) + direction * step * size), 3)
                    trial = replace(best, **{name: value})
                    if trial == best or (found := loss(trial)) >= least:
                        break
                    best, least = trial, found
    return best


def cheapest_by(costs: Costs) -> Chooser:
    return lambda sample: min(sample.candidates, key=lambda each: each.cycles(costs))


def regret(sample: Sample, choose: Chooser) -> float:
    return choose(sample).nanoseconds / sample.least_nanoseconds


def _against_clang(sample: Sample, nanoseconds: float) -> float | None:
    return sample.clang_nanoseconds and sample.clang_nanoseconds / nanoseconds


def _print_regrets(title: str, samples: Sequence[Sample], choosers: dict[str, Chooser]) -> None:
    rows = []
    for label, choose in choosers.items():
        regrets = [regret(sample, choose) for sample in samples]
        ratios = [ratio for each in samples if (ratio := _against_clang(each, choose(each).nanoseconds))]
        figures = [f"{geometric_mean(regrets):.3f}", number(max(regrets)), str(sum(r > 1.1 for r in regrets))]
        rows.append([label, *figures, number(min(ratios, default=None))])
    header = ("choice", "mean", "worst", "over 1.1", "worst against clang")
    print_table(f"Regret on {len(samples)} {title}", header, rows)


def _print_cases(title: str, samples: Sequence[Sample], choose: Chooser) -> None:
    rows = (
        [
            sample.case.name,
            number(sample.least_nanoseconds),
            number(regret(sample, choose)),
            number(_against_clang(sample, choose(sample).nanoseconds)),
            number(_against_clang(sample, sample.least_nanoseconds)),
            min(sample.candidates, key=lambda each: each.nanoseconds).symbol.rpartition("_")[2],
        ]
        for sample in samples
    )
    header = ("case", "best ns", "regret", "chosen against clang", "best against clang", "best candidate")
    print_table(title, header, rows)


def report_fit(timed: Samples) -> None:
    """Fits most samples to judge the fit on the rest, and then all of them for the table."""
    samples, start = timed.samples, timed.costs
    held_out = samples[::HELD_OUT]
    training = [sample for index, sample in enumerate(samples) if index % HELD_OUT] or samples
    before = {"the search": lambda sample: sample.candidates[0], "old weights": cheapest_by(start)}
    _print_regrets("held-out cases", held_out, before | {"new weights": cheapest_by(fit(training, start))})
    fitted = fit(samples, start)
    choose = cheapest_by(fitted)
    _print_regrets("cases, all fitted", samples, before | {"new weights": choose})
    _print_cases("Most regret left", sorted(samples, key=lambda each: -regret(each, choose))[:SHOWN], choose)
    losers = [each for each in samples if (_against_clang(each, each.least_nanoseconds) or 1) < 1]
    losers.sort(key=lambda each: _against_clang(each, each.least_nanoseconds))
    _print_cases("Where even the best candidate loses to clang", losers, choose)
    click.echo("\nFor this family in matrixopt/target/costs.py:")
    for name in WEIGHTS:
        click.echo(f"    {name}={getattr(fitted, name):g},")
