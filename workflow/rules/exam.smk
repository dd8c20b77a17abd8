rule outside:
    """Load someone else's model, and note which it is. It takes the place of training."""
    input:
        rules="results/{tier}/rules.json",
        built=user_files(outside.own_files),
    output:
        out=directory("results/{tier}/model"),
    log:
        "results/{tier}/logs/outside.log",
    wildcard_constraints:
        tier=outside.names(hooks.request),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=setting("resources.memory_mb"),
        runtime=minutes(30),
    params:
        settings=sections("outside"),
    shell:
        stage("daydream.model.outside.dreamer.note_outside")


ruleorder: outside > train


rule exam:
    """Test whether the dreamer is sound, in positions that it never trained on."""
    input:
        model="results/{tier}/model",
        corpus=planned(outside.unless_outside("corpus.parquet")),
        task=user_files(dream.task),
    output:
        out=report("results/{tier}/exam.json", category="Exams", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/exam.log",
    conda:
        ENVIRONMENT
    threads: setting("resources.threads")
    resources:
        mem_mb=setting("resources.memory_mb"),
        runtime=minutes(60),
    params:
        settings=sections("exam", without=["exam.task"], tier="{tier}"),
    shell:
        stage("daydream.dream.exam.stage.run_exam")


rule exam_page:
    """Draw the shortest games that break the dreamer."""
    input:
        exam="results/{tier}/exam.json",
        rules="results/{tier}/rules.json",
    output:
        out=report("results/{tier}/exam.html", category="Exam pages", labels={"tier": "{tier}"}),
    log:
        "results/{tier}/logs/exam-page.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=minutes(10),
    params:
        settings=sections(),
    shell:
        stage("daydream.views.exam.write_exam_page")
