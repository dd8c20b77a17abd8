OUTSIDE = build.stage(
    "outside",
    "daydream.model.outside.dreamer.write_outside_model",
    "outside",
    uses=outside.revision,
    only=outside.is_outside,
)


rule outside:
    """Load someone else's model, and note which it is. It takes the place of training."""
    input:
        rules="results/{tier}/rules.json",
        built=build.files(outside.local_files),
        model_is_kept="results/{tier}/kept/.model-is-kept",
        outdated=OUTSIDE.if_outdated,
    output:
        out=directory("results/{tier}/model"),
    log:
        "results/{tier}/logs/outside.log",
    wildcard_constraints:
        tier=outside.tier_pattern(build.config),
    conda:
        ENVIRONMENT
    resources:
        **build.tier_resources(),
    params:
        **OUTSIDE.params,
    shell:
        OUTSIDE.command


ruleorder: outside > train


EXAM = build.stage(
    "exam", "daydream.evaluation.exam.run.write_exam", "exam", "engine", without=["exam.task"], tier="{tier}"
)


rule exam:
    """Test whether the dreamer is sound, in positions that it never trained on."""
    input:
        model="results/{tier}/model",
        corpus=build.files(outside.unless_outside("corpus.parquet")),
        task=build.files(dream.exam_task),
        outdated=EXAM.if_outdated,
    output:
        out=report(update("results/{tier}/exam.json"), category="Exams", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/exam.log",
    conda:
        ENVIRONMENT
    threads: build.setting("resources.threads")
    resources:
        mem_mb=build.setting("resources.memory_mb"),
        runtime=minutes(build.setting("resources.minutes", unless_outside=60)),
        gpu=build.setting("resources.gpus", unless_outside=0),
    params:
        **EXAM.params,
    shell:
        EXAM.command


EXAM_PAGE = build.stage("exam_page", "daydream.reports.pages.exam.write_exam_page")


rule exam_page:
    """Draw the shortest games that break the dreamer."""
    input:
        exam="results/{tier}/exam.json",
        rules="results/{tier}/rules.json",
        outdated=EXAM_PAGE.if_outdated,
    output:
        out=report(update("results/{tier}/exam.html"), category="Exam pages", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/exam-page.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        **EXAM_PAGE.params,
    shell:
        EXAM_PAGE.command
