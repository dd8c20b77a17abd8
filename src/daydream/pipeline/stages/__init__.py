"""The stages, in a module for each rule file. Each module has three things:

- `MODULES`: for each of its stages, the package modules whose code reruns it. What they import counts too.
- `settings(plan, stage, wildcards)`: the stage's own settings and no others, as JSON-like data.
- `run(job)`: the work. It imports what it needs when it runs, so that a light job never loads torch.
"""

from daydream.pipeline.stages import balance, compare, corpus, dream, gate, model, rating

STAGES = {
    stage: group
    for group in (corpus, model, gate, dream, compare, balance, rating)
    for stage in group.MODULES
}
