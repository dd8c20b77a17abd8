"""What the Snakemake rules are written with, and what runs inside their jobs.

A *stage* is a rule that calls one Python function, and a *build* is one Snakemake command.

In Snakemake's process, `build` is what the Snakefile sees, `stage` gives a rule its directives, and
`planning` and `outdated` tell Snakemake which results must be made again. In a job's process, `job` carries
out a `call`, records what made the result, and copies costly results with `kept`.
"""
