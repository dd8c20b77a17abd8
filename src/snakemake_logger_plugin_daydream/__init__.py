"""Daydream's logger for Snakemake, which finds its plugins as top-level packages with names like this one.

The workflow's profiles choose it with `logger: daydream`.
"""

import logging

from snakemake_interface_logger_plugins.base import LogHandlerBase


class LogHandler(LogHandlerBase):
    writes_to_file = False
    has_filter = False
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        # Snakemake imports every plugin for every workflow, so Daydream is imported only once it is chosen.
        from daydream.pipeline.terminal.events import Terminal

        self._terminal = Terminal(self.format) if self.writes_to_stream else None

    @property
    def writes_to_stream(self) -> bool:
        """Snakemake keeps the terminal for a dry run, and where the user asked it for more or for less."""
        asked = self.common_settings
        wants_other_output = asked.verbose or asked.quiet or asked.printshellcmds or asked.debug_dag
        return not (asked.dryrun or asked.stdout or wants_other_output)

    def emit(self, record: logging.LogRecord) -> None:
        if self._terminal:
            self._terminal.handle(record)

    def close(self) -> None:
        if self._terminal:
            self._terminal.close()
        super().close()
