from pathlib import Path

import pytest
from click.testing import CliRunner

from daydream import DaydreamError
from daydream.cli.run import run
from daydream.settings.loading import load_config
from daydream.settings.reference import with_current_tables

MANUAL = Path(__file__).parents[2] / "config" / "README.md"


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Load the config with this text as the folder's own config/config.yaml."""
    monkeypatch.chdir(tmp_path)
    Path("config").mkdir()

    def load(text, encoding="utf-8"):
        Path("config/config.yaml").write_bytes(text.encode(encoding))
        return load_config()

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "tiers: {grand: {model: {layer: 3}}}",
            'tiers.grand.model has no setting "layer". Did you mean "layers"?',
        ),
        ("tier: {}", 'the config has no setting "tier". Did you mean "tiers"?'),
        ("tiers: {x: {extend: micro}}", 'Did you mean "extends"?'),
        ("tiers: {x: {extends: mikro}}", 'Did you mean "micro"?'),
        ("tiers: {a: {extends: b}, b: {extends: a}}", "a → b → a"),
        ("tiers: {micro: {harness: {temperature: -1}}}", "tiers.micro.harness.temperature is -1"),
        ("tiers: {micro: {harness: {temperature: '0,9'}}}", "temperature is '0,9'"),
        ("tiers: {micro: {harness: {games: yes}}}", "games: it is True"),
        ("tiers: {micro: {harness: 3}}", "It should hold settings: games"),
        ("tiers: {micro: {model: {width: 30, heads: 4}}}", "no multiple"),
        ("tiers: {micro: {corpus: {source: selfplai}}}", "Give selfplay, lichess"),
        ("tiers: {micro: {corpus: {source: {tier: grand}}}}", 'the corpus of "grand" is grand-12x10'),
        ("tiers: {micro: {tokenizer: character}}", "training.legal_sets"),
        ("tiers: {micro: {family: gpt, tokenizer: ply}}", "Leave the tokenizer out"),
        ("tiers: {micro: {family: lstm}}", "family is 'lstm'"),
        ("tiers: {../x: {rules: chess}}", "cannot name a tier"),
        ("tiers: {g: {extends: micro, grid: {training.sed: [1]}}}", 'Did you mean "seed"?'),
        ("tiers: {g: {extends: micro, grid: {training.seed: 1}}}", "needs axes"),
        (
            f"tiers: {{g: {{grid: {{training.seed: {list(range(200))}, corpus.seed: {list(range(200))}}}}}}}",
            "has 40,000 members, and the limit is 2,000",
        ),
        ("tiers: {g: {grid: {x: {a-b: }}}, g-a: {grid: {x: {b: }}}}", 'two grids have a member "g-a-b"'),
        (
            "tiers: {g: {grid: {x: {a: }}}, g-a: {harness: {game: 3}}}",
            'tiers.g-a.harness has no setting "game"',
        ),
        ("default_tiers: [huge]", '"huge", which is no tier'),
        ("tiers:\n\tmicro: {}", "line 2"),
        ("tiers:\n  micro: {}\n  micro: {}", 'line 3: "micro" is set twice'),
        ("- a list", "key: value"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(own, text, message):
    with pytest.raises(DaydreamError) as caught:
        own(text)
    assert message in str(caught.value)
    assert str(caught.value).startswith("config/config.yaml")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_people_save_it(own, encoding):
    text = (
        "# réglages\r\ntiers:\t\r\n\xa0\xa0micro:\r\n    training: {learning_rate: 1e-3}\r\n"
        "    harness:\r\n  x: {extends: “micro”}\r\n"
    )
    assert own(text, encoding).tier("x").training.learning_rate == 0.001


def test_command_line_strings_become_numbers_and_null():
    harness = {"temperature": "1.25", "soft_cap": "null", "games": "7"}
    tier = load_config(
        {"tiers": {"micro": {"harness": harness, "sweep": {"soft_caps": ["3", "null"]}}}}
    ).tier("micro")
    assert (tier.harness.temperature, tier.harness.soft_cap, tier.harness.games, tier.sweep.soft_caps) == (
        1.25,
        None,
        7,
        [3, None],
    )


def test_a_grid_expands_over_a_shared_corpus(own):
    config = own(
        "tiers: {g: {extends: micro, grid: {training.seed: [1, 2, 3], size: {s: {model: {width: 32}}, l: }}}}"
    )
    assert len(config.grids["g"]) == 6
    small = config.tier("g-seed3-s")
    large = config.tier("g-seed1-l")
    assert (small.training.seed, small.model.width, large.model) == (3, 32, config.tier("micro").model)
    assert config.corpus_owner("g-seed3-s") == "g"


@pytest.mark.parametrize("member_first", [True, False])
def test_what_is_written_under_a_members_name_changes_that_member_alone(own, member_first):
    entries = ["g: {extends: micro, grid: {training.seed: [4, 5]}}", "g-seed4: {harness: {games: 3}}"]
    config = own(
        f"tiers: {{{', '.join(entries[:: -1 if member_first else 1])}, child: {{extends: g-seed4}}}}"
    )
    changed = config.tier("g-seed4")
    other = config.tier("g-seed5")
    assert (changed.rules, changed.training.seed, changed.harness.games) == ("gardner", 4, 3)
    assert (changed.model, changed.corpus, other.harness.games) == (other.model, other.corpus, 200)
    assert (list(config.grids["g"]), config.tier("child")) == (["g-seed4", "g-seed5"], changed)


def test_a_member_that_changes_its_corpus_gets_its_own(own):
    config = own("tiers: {g: {extends: micro, grid: {training.seed: [4, 5]}}, g-seed4: {corpus: {games: 9}}}")
    assert [config.corpus_owner(name) for name in config.grids["g"]] == ["g-seed4", "g"]


def test_the_manual_lists_every_setting_as_the_code_has_it():
    manual = MANUAL.read_text()
    assert manual == with_current_tables(manual), "Run `make docs`."


def test_heads_that_do_not_fit_the_default_width_are_refused(own):
    with pytest.raises(
        DaydreamError, match=r"width 48 is no multiple of twice heads \(16\)\. Set width to 64"
    ):
        own("tiers: {grand: {model: {heads: 16}}}")


def test_a_family_brings_its_own_recipe_over_the_parents(own):
    config = own("tiers: {mine: {extends: micro, family: gpt, training: {batch: 64}}}")
    mine = config.tier("mine")
    assert (mine.family, mine.tokenizer, mine.rules) == ("gpt", "square", "gardner")
    assert mine.model == config.tier("micro-gpt").model
    assert (mine.training.boards, mine.training.sparring, mine.training.batch) == (0, 0.8, 64)


def test_a_family_can_be_an_axis_of_a_grid(own):
    config = own("tiers: {g: {extends: micro-gpt, grid: {family: [board, gpt, character]}}}")
    members = [config.tier(name) for name in config.grids["g"]]
    assert [tier.tokenizer for tier in members] == ["ply", "square", "character"]
    assert [tier.training.boards for tier in members] == [1, 0, 0]
    assert members[0].model.layers == config.tier("micro").model.layers


def test_a_tokenizer_alone_still_picks_the_family(own):
    mine = own("tiers: {mine: {extends: micro-gpt, tokenizer: ply}}").tier("mine")
    assert (mine.family, mine.model.width, mine.training.boards) == ("board", 96, 0)


def nested_aliases(levels, form):
    lines = ["a0: &a0 {x: 1}"]
    for level in range(1, levels):
        lines.append(f"a{level}: &a{level} " + form.format(", ".join([f"*a{level - 1}"] * 9)))
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nested_aliases(10, "[{}]"), "limit of 200,000 values"),
        (nested_aliases(10, "{{<<: [{}]}}"), "limit of 200,000 values"),
        ("tiers: &t\n  t: {extends: micro, grid: *t}", "inside the value that it stands for"),
        ("tiers: " + "[" * 5000 + "]" * 5000, "limit of 32 levels"),
        ("# " + "x" * (1 << 20), "limit of 1,048,576 bytes"),
    ],
    ids=["aliases", "merge keys", "loop", "nesting", "size"],
)
def test_a_config_past_a_limit_is_refused(own, text, message):
    with pytest.raises(DaydreamError, match=f"config.yaml.*{message}"):
        own(text)


def test_overrides_that_hold_themselves_are_refused():
    loop = {}
    loop["tiers"] = loop
    with pytest.raises(DaydreamError, match="never ends"):
        load_config(loop)


@pytest.mark.parametrize("words", [["--configfile", "big.yaml"], ["--configfile=big.yaml", "-n"]])
def test_a_configfile_is_checked_before_snakemake_expands_it(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("os.execv")
    Path("big.yaml").write_text(nested_aliases(10, "[{}]"))
    with pytest.raises(DaydreamError, match=r"big\.yaml has more than the limit"):
        CliRunner().invoke(run, words, catch_exceptions=False)
