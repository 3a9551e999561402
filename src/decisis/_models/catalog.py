"""Every role, by the name that a request gives."""

from typing import Any

from decisis._models.compile_role import COMPILE
from decisis._models.document_roles import DISCUSS, DOCUMENT, REVISE
from decisis._models.learn_role import LEARN
from decisis._models.prove_role import PROVE
from decisis._models.roles import COMPARE, HUNT, INVESTIGATE, SEARCH, TRACE, VERIFY, Role
from decisis._models.why_role import WHY

_ALL = (SEARCH, INVESTIGATE, COMPARE, HUNT, PROVE, VERIFY, TRACE, DOCUMENT, REVISE, DISCUSS, COMPILE, WHY, LEARN)
ROLES: dict[str, Role[Any]] = {role.name: role for role in _ALL}
