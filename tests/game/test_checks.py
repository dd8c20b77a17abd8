import pytest

from daydream import DaydreamError
from daydream.game.variants.definitions import define
from daydream.game.variants.verification import load_rules


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[mine:chess]\ndubbleStep = false", 'dubbleStep.*Did you mean "doubleStep"'),
        ("[mine:chess]\ncastling = false\ncastling = true", 'line 3: "castling" is set twice'),
        ("[mine:chess]\ncustomPiece1 = z:NX", 'ignore "X" in customPiece1'),
        (
            "[mine:gardner]\ndoubleStepRegionWhite = *2",
            "doubleStepRegionWhite would be ignored.*doubleStep = true",
        ),
        ("[mine:gardner]\ncastling = true", "castling would be ignored.*no castling rights"),
        ("[mine:chess]\npromotionRegionWhite = *9", r'promotionRegionWhite names "\*9".*8×8'),
        ("[mine:chess]\nstartFen = k12/13/13/K12 w - - 0 1", "13×4 board"),
        ("[mine:gardner]\nstartFen = k4/5/4/5/K4 w - - 0 1", "ranks of startFen differ"),
        ("[mine:gardner]\nstartFen = k4/5/2z2/5/K4 w - - 0 1", "startFen"),
        ("[mine:gardner]\nstartFen = k4/5/R4/5/K4 w - - 0 1", "White can take Black's king"),
        ("[mine:gardner]\nstartFen = k4/5/1q3/4r/K4 w - - 0 1", "already over"),
        ("[mine:chess]\nstartFen = 4k3/p7/8/8/8/8/P7/4K3 w KQkq - 0 1", "startFen"),
    ],
)
def test_a_mistake_is_refused_by_name(written_rules, text, words):
    with pytest.raises(DaydreamError, match=words) as caught:
        written_rules(text)
    assert "\n" not in str(caught.value)


def test_a_misspelled_section_is_offered():
    with pytest.raises(DaydreamError, match='Did you mean "self-capture"'):
        load_rules("self-captur")


def test_switching_our_own_rule_off_gives_the_game_back_to_the_engine(tmp_path):
    ini = tmp_path / "variants.ini"
    ini.write_text("[own:chess]\ndaydream.selfCapture = true\n[mine:own]\ndaydream.selfCapture = false")
    assert define("mine", [ini])["options"] == {}
