"""A table that stays off until the operator has agreed to it as it is written."""

import hashlib
import json
from typing import Any

from pydantic import Field, model_validator

from sayso_config.values import Table


class NeedsConsent(Table):
    definition: str = Field(exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _keep_definition(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return table | {"definition": json.dumps(table, indent=1, sort_keys=True, default=str)}

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.definition.encode()).hexdigest()
