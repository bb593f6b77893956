"""The scale of a column of ratings or grades: the stated one, or one that is plain to see."""

import pandas as pd

from stylerec.data.cells import lenient_numbers
from stylerec.data.shop import STARS, Scale, evident_scale
from stylerec.data.sources import Source


def stated_scale(source: Source) -> Scale | None:
    if "scale" not in source.stated:
        return None
    ends = lenient_numbers(pd.Series(source.listed("scale"), dtype=str)).tolist()
    if len(ends) != 2 or not -1e9 < ends[0] < ends[1] < 1e9:
        raise source.refusal("shop.yml: a scale is its lowest and highest value.", scale=[1, 5])
    return ends[0], ends[1]


def scale_of(numbers: pd.Series, texts: pd.Series, source: Source) -> Scale:
    """Ratings are stars out of five, and grades have both ends of a usual scale. Or it is stated."""
    scale, rated = stated_scale(source), numbers.notna()
    if scale:
        refuse_outside(numbers, texts, source, scale)
        return scale
    seen = [_short(numbers.min()), _short(numbers.max())] if rated.any() else [*STARS]
    if texts.name == "rating":
        problem = "is not from half a star to 5. Mend it, or give the scale"
        source.refuse(
            texts,
            rated & ~numbers.between(0.5, 5),
            problem,
            scale=seen if seen[0] < seen[1] else [0, 10],
        )
        problem = "is the highest rating, so they may not be out of 5. Give the scale"
        source.refuse(texts, (numbers == numbers.max()) & (numbers <= 3), problem, scale=[*STARS])
        return STARS
    if scale := evident_scale(numbers):
        return scale
    source.refuse(texts, ~rated & ~rated.any(), "is empty, like the whole column", grade="")
    raise source.refusal(
        f"{source.path.name}, column {source.option('grade', 'grade')}: the grades run from "
        f"{seen[0]} (row {numbers.idxmin()}) to {seen[1]} (row {numbers.idxmax()}), which may not "
        "be the ends of their scale. Give those.",
        scale=seen if seen[0] < seen[1] else [*STARS],
    )


def refuse_outside(numbers: pd.Series, texts: pd.Series, source: Source, scale: Scale) -> None:
    outside = numbers.notna() & ~numbers.between(*scale)
    wider = [_short(min(scale[0], numbers.min())), _short(max(scale[1], numbers.max()))]
    source.refuse(texts, outside, "is outside the scale. Mend it, or the scale", scale=wider)


def _short(number: float) -> float:
    return int(number) if number % 1 == 0 else float(number)
