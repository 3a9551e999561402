"""Where things are in GitLab's API."""

from decisis._forges.protocol import PullRef, Repo
from decisis._forges.shapes import url_segment


def project_path(repo: Repo) -> str:
    return f"/projects/{url_segment(repo.full_name)}"


def merge_request_path(ref: PullRef) -> str:
    return f"{project_path(ref.repo)}/merge_requests/{ref.number}"
