"""The server behind `daydream play`. Its page is in reports/web/play/, and docs/playing.md lists its API.

`server` handles HTTP, and passes each request to a `session`. The opponent is a dreamer in `dreamer_session`,
and the engine in `engine_session`.
"""
