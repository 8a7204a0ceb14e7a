"""A program's whole run under a tool, in pairs with its plain run."""

from collections.abc import Callable
from statistics import median

from bench.measure import Cost, cost_of

PAIRS = 7


def paired(plain: Callable[[], object], *tools: Callable[[], object]) -> list[list[Cost]]:
    """The costs of each, plain first. Each round starts with another, so that drift evens out."""
    actions = [plain, *tools]
    costs: list[list[Cost]] = [[] for _ in actions]
    plain()  # fills the page cache
    for round_number in range(PAIRS):
        for step in range(len(actions)):
            index = (round_number + step) % len(actions)
            costs[index].append(cost_of(actions[index]))
    return costs


def wall_ratio(costs: list[Cost], plain: list[Cost]) -> float:
    return median(cost.wall / base.wall for cost, base in zip(costs, plain, strict=True))
