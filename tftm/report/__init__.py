"""One self-contained HTML page that shows a model and its results on some texts."""

from tftm.report.page import Report, write_report

__all__ = ["Report", "write_report"]
