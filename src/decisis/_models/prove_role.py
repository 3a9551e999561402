"""The role that writes a test for a finding."""

from decisis._models.roles import LookingAnswer, Role


class ProveAnswer(LookingAnswer):
    path: str
    code: str
    """Empty if no test could show the defect."""
    fails_with: str = ""

    @property
    def is_empty(self) -> bool:
        return not self.code.strip()


PROVE = Role("prove", ProveAnswer)
