"""A policy's `budget` table."""

import math
from typing import Annotated, Self

from pydantic import PlainValidator, model_validator

from sayso_config.values import Duration, Table, shaped


def _limit(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError("write a number that is 0 or more, with no quotes")
    return value


class BudgetConfig(Table):
    sum: (
        Annotated[
            str, shaped(r"[^.]+(\.[^.]+)*", 'name a param, such as "amount" or "order.total"')
        ]
        | None
    ) = None
    at_most: Annotated[float, PlainValidator(_limit)]
    per: Duration

    @model_validator(mode="after")
    def _counts_whole_uses(self) -> Self:
        if self.sum is None and self.at_most % 1:
            raise ValueError("without `sum` it counts uses, so `at_most` must be a whole number")
        return self
