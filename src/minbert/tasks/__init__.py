from pydantic import BaseModel
from typing import Literal


class AnyKind(BaseModel):
    kind: Literal["x"]
