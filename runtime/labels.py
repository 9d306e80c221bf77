"""Label normalization, and the role that says what a label means to the smoother, the diary and the tracker."""

import re
import unicodedata
from typing import Literal, get_args

from runtime.errors import InputError

Role = Literal["stationary", "on_foot", "cycle", "vehicle", "none"]
ROLES: tuple[Role, ...] = get_args(Role)

# Read only when a model is created or migrated; everything else reads `ModelSpec.roles`. The first match wins.
_PATTERN_BY_ROLE: dict[Role, str] = {
    "vehicle": r"cars?|bus(es)?|train|subway|metro|tube|underground|tram(way)?|rail(way)?|road|taxi|coach|van|truck"
    r"|ferry|boat|(air)?plane|driv(e|er|ing)|passenger|vehicle|automotive|motor(bike|cycle)?|moped",
    "cycle": r"e?bik(e|ing)|(bi)?cycl(e|ing)|e?scooter|skat(e|ing|eboard)",
    "on_foot": r"walk(ing)?|run(ning)?|jog(ging)?|hik(e|ing)|foot|(up|down)?stairs|sprint(ing)?",
    "stationary": r"still|stationary|static|idle|sit(ting)?|seated|stand(ing)?|l(y|ay)ing|rest(ing)?|sleep(ing)?",
}


def infer_role(label: str) -> Role:
    """Return the role that an English word of `label` implies, or "none"."""
    words = re.findall(r"[a-z]+", label.lower())
    roles = (role for role, pattern in _PATTERN_BY_ROLE.items() if any(re.fullmatch(pattern, word) for word in words))
    return next(roles, "none")


def normalize_label(label: str) -> str:
    """Return `label` in lower case and NFKC form, with single spaces. Raise InputError for a control character."""
    normalized = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in normalized):
        raise InputError(f"a label must be printable text; got {label!a}")
    return normalized
