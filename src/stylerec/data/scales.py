"""The scale of a column of ratings or grades: the stated one, or one that is plain to see."""

import pandas as pd

from stylerec.data.cells import lenient_numbers
from stylerec.data.shop import STARS, Scale, evident_scale
from stylerec.data.sources import Source

ENDS = ["LOWEST", "HIGHEST"]  # the values in a column are no guide to these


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
    if texts.name == "rating":
        problem = "is not from half a star to 5. Mend it, or give the scale"
        source.refuse(texts, numbers == 0, f"{problem}, unless 0 means no rating", unrated=["0"])
        source.refuse(texts, rated & ~numbers.between(0.5, 5), problem, scale=ENDS)
        problem = (
            "is the highest rating, so they may not be out of 5. Give the scale, or rating: ''"
        )
        source.refuse(texts, (numbers == numbers.max()) & (numbers <= 3), problem, scale=ENDS)
        return STARS
    if scale := evident_scale(numbers):
        return scale
    source.refuse(texts, ~rated & ~rated.any(), "is empty, like the whole column", grade="")
    raise source.refusal(
        f"{source.path.name}, column {source.option('grade', 'grade')}: the grades run from "
        f"{numbers.min():g} (row {numbers.idxmin()}) to {numbers.max():g} (row {numbers.idxmax()}), "
        "which may not be the ends of their scale. Mend them, or give those.",
        scale=ENDS,
    )


def refuse_outside(numbers: pd.Series, texts: pd.Series, source: Source, scale: Scale) -> None:
    outside = numbers.notna() & ~numbers.between(*scale)
    source.refuse(texts, outside, "is outside the scale. Mend it, or the scale", scale=ENDS)
