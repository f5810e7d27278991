"""A verification as one self-contained HTML page."""

from .findings import Findings
from .page import html_page

__all__ = ["Findings", "html_page"]
