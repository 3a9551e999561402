"""What a model can be asked. A role is a prompt in `prompts/NAME.md`, a reply type, and an entry in the list below.

`answer` and `eval` look a role up here, by the name that a request gives.
"""

from typing import Any

from decisis._models.roles.documents import DISCUSS, DOCUMENT, REVISE
from decisis._models.roles.evaluation import MATCH
from decisis._models.roles.explain import EXPLAIN, REPLY
from decisis._models.roles.fix import FIX
from decisis._models.roles.review import COMPARE, HUNT, INVESTIGATE, PROVE, SEARCH, TRACE, VERIFY
from decisis._models.roles.role import Role
from decisis._models.roles.upkeep import COMPILE, LEARN, WHY

_ALL = (SEARCH, INVESTIGATE, COMPARE, HUNT, PROVE, VERIFY, TRACE, DOCUMENT, REVISE, DISCUSS, COMPILE, WHY, LEARN)
ROLES: dict[str, Role[Any]] = {role.name: role for role in (*_ALL, FIX, EXPLAIN, REPLY, MATCH)}
