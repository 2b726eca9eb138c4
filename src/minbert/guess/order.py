"""Classes that run from the lowest to the highest."""

from minbert.guess.columns import SampledColumn
from minbert.guess.vocabulary import CLASS, SCALE

_MOST_GRADES = 11
_SCALES = [
    [grade.strip() for grade in scale.split(",")]
    for scale in (
        "very negative, negative, somewhat negative, neutral, somewhat positive, positive, very positive",
        "neg, neu, pos",
        "negativ, neutral, positiv",
        "lowest, very low, low, medium, moderate, normal, high, very high, highest, urgent, critical",
        "trivial, minor, moderate, major, severe, critical, blocker",
        "terrible, very poor, very bad, poor, bad, fair, average, ok, neutral, good, very good, excellent",
        "strongly disagree, disagree, neutral, neither agree nor disagree, agree, strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "never, rarely, sometimes, often, always",
        "detractor, passive, promoter",
    )
]


def order_of(column: SampledColumn) -> list[int] | list[str]:
    """Empty unless its values are three or more grades: of a known scale, or numbers under such a name."""
    values = column.counts.keys()
    if len(values) < 3 or column.stray:
        return []
    numbers = column.numbers.values()
    if len(numbers) == len(values) and all(number.is_integer() for number in numbers):
        grades = range(int(min(numbers)), int(max(numbers)) + 1)
        is_graded = column.named(SCALE) or (grades[0] == -grades[-1] and not column.named(CLASS))
        return list(grades) if is_graded and len(grades) <= _MOST_GRADES else []
    scale = next((scale for scale in _SCALES if values <= set(scale)), [])
    return [grade for grade in scale if grade in values]


def is_scale(column: SampledColumn) -> bool:
    """Whether its values exclude each other by their nature, as grades do."""
    return bool(order_of(column)) or any(column.counts.keys() <= set(scale) for scale in _SCALES)
