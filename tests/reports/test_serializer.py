from dataclasses import replace

from daydream.evaluation.turns import Attempt, Turn
from daydream.reports.drawing.glyphs import GLYPHS, glyphs_of
from daydream.reports.serializer import GameSerializer, near_miss_in_words


def test_a_turn_is_described_with_ghosts_of_what_was_there(rules_of):
    serializer = GameSerializer(rules_of("chess"), ["g1f3", "e7e5"])
    tried = [("g1h3", 0.2), ("a4a5", 0.001), ("g1h3", 0.2), ("zz", 0.0)]
    ply = serializer.play(Turn(2, [Attempt(move, False, chance) for move, chance in tried], "a2a3", True))
    remembered, from_nowhere, malformed = ply["misses"]
    assert (remembered["piece"], remembered["count"], remembered["legal_plies_ago"]) == ("N", 2, 2)
    assert from_nowhere["piece"] is None
    assert malformed["origin"] is None
    assert remembered["glow"] > from_nowhere["glow"] > malformed["glow"] > 0
    assert (ply["forced"], ply["attempts"], ply["probability"]) == (True, 4, None)
    assert serializer.game.moves[-1] == "a2a3"


def test_a_move_that_was_another_pieces_says_whose(rules_of):
    serializer = GameSerializer(rules_of("chess"), ["e2e4", "e7e5", "e1e2", "a7a6", "g1f3", "a6a5"])
    tried = ["e2e4", "g1h3", "a7a5"]
    pawns, own, theirs = (serializer.near_miss(Attempt(move, False, 0.1)) for move in tried)
    assert near_miss_in_words(pawns).endswith("legal 6 plies ago for White's pawn)")
    assert near_miss_in_words(own).endswith("legal 2 plies ago)")
    assert near_miss_in_words(theirs).endswith("legal 3 plies ago for Black's pawn)")


def test_a_king_in_check_is_marked(rules_of):
    assert GameSerializer(rules_of("chess"), ["e2e4", "f7f6", "d1h5"]).position()["check"] == 60


def test_known_pieces_have_drawings_and_others_a_letter(rules_of):
    grand = rules_of("grand-12x10")
    assert (glyphs_of(grand)["c"], glyphs_of(grand)["a"]) == (GLYPHS["chancellor"], GLYPHS["archbishop"])
    options = grand.definition["options"] | {"chancellor": "-", "amazon": "c", "customPiece1": "z:Z"}
    glyphs = glyphs_of(replace(grand, definition=grand.definition | {"options": options}))
    assert (glyphs["c"].letter, glyphs["z"].letter, glyphs["q"].letter) == ("C", "Z", "")
