//! Games and solutions as other tools write them, and the errors in bad ones.

use twinproof_budget::Budget;
use twinproof_model::game::{Game, Outcome, Player};

use super::*;

/// Reads the text both whole and as a stream.
fn read_both(text: &str) -> Result<GameFile, FormatError> {
    let streamed = read_stream(text.as_bytes(), &Budget::unlimited()).map_err(|error| match error {
        StreamError::Format(fault) => fault.locate(text),
        other => panic!("{other}"),
    });
    assert_eq!(streamed, read(text));
    streamed
}

fn two_vertices() -> Game {
    let mut game = Game::default();
    game.push(Player::Odd, 123_456_789, [1, 0]);
    game.push(Player::Even, 3, [0]);
    game
}

#[test]
fn spellings_of_one_game() {
    for text in [
        "parity 1;\n0 123456789 1 1,0;\n1 3 0 0;\n",
        "parity 2;\r\nstart 1;\r\n\r\n0\t123456789  1 1 , 0 \"a; é\" ;\r\n1 3 0 0 \"\";",
        "0 123456789 1\n1,\n0; 1 003 0 0;",
        "PARITY 4000000000; 4000000000 3 0 7; 7 123456789 1 4000000000,7;",
    ] {
        assert_eq!(read_both(text).unwrap().game, two_vertices(), "{text}");
    }
    let file = read_both("start 9; 9 3 0 7; 7 1 1 9;").unwrap();
    assert_eq!((file.start, file.id(0), file.vertex(8)), (Some(1), 7, None));
}

#[test]
fn faults_are_named_and_placed() {
    for (text, place, cause) in [
        (" \n", "", "no vertices"),
        ("0 1 0 0", "", "cut off"),
        ("parity 5;\n0 1 0 0;", "parity 5;", "cut off"),
        ("parity 0;\n0 1 0 0;1 1 0 0;", "parity 0;", "the header says 0"),
        ("0 1 2 0;", "2", "an owner"),
        ("0 -1 0 0;", "-", "a priority"),
        ("0 99999999999 0 0;", "99999999999", "at most"),
        ("0 1 0;", ";", "a successor"),
        ("0 1 0 0 é;", "é", "found 'é'"),
        ("0 1 0 0 \"open;\n1 1 0 0 \"b\";", "\"open;", "closing quote"),
        ("0 1 0 0;\n1 1 0 2;", "1 1 0 2;", "moves to 2"),
        ("0 1 0 0;\n0 2 0 0;", "0 2 0 0;", "twice"),
        ("start 3;0 1 0 0;", "start 3;", "not declared"),
    ] {
        let error = read_both(text).unwrap_err();
        assert!(error.message.contains(cause) && &text[error.span.clone()] == place, "{text}: {error:?}");
    }
}

#[test]
fn a_game_of_many_blocks_survives_writing_and_reading() {
    let (mut game, mut text) = (Game::default(), Vec::new());
    (0..30_000)
        .for_each(|vertex| game.push(Player::of(vertex / 3), vertex * vertex, [vertex / 2, vertex * 7 % 30_000]));
    write(&game, |vertex| (vertex % 2 == 0).then(|| format!("\"{vertex}\";\n")), &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert_eq!(read_both(&text).unwrap().game, game);
    let backwards: Vec<_> = text.lines().skip(1).collect::<Vec<_>>().into_iter().rev().collect();
    assert_eq!(read_both(&backwards.join("\r\n")).unwrap().game, game);
    let broken = text.replace("\n20000 ", "\nx ").replace("\n29000 ", "\ny ");
    assert_eq!(&broken[read_both(&broken).unwrap_err().span], "x");
}

#[test]
fn a_dead_end_is_written_as_a_loop_that_its_owner_loses() {
    let (mut game, mut text) = (Game::default(), Vec::new());
    game.push(Player::Even, 2, []);
    game.push(Player::Odd, 1, []);
    write(&game, |_| None, &mut text).unwrap();
    assert_eq!(text, b"parity 1;\n0 1 0 0;\n1 0 1 1;\n");
}

#[test]
fn solutions_use_the_ids_of_the_file() {
    let file = read("9 3 0 7; 7 1 1 9;").unwrap();
    let (solution, mut text) = ([Outcome::new(Player::Odd, Some(1)), Outcome::new(Player::Odd, None)], Vec::new());
    write_solution(&file, &solution, &mut text).unwrap();
    assert_eq!(text, b"paritysol 9;\n7 1 9;\n9 1;\n");
    assert_eq!(read_solution(&file, "paritysol 2;\r\n9 1;\r\n7 1 9;").unwrap(), solution);
    for (text, cause) in [("7 1 9;", "vertex 9"), ("7 1; 7 0; 9 1;", "twice"), ("7 1 8; 9 1;", "no vertex 8")] {
        assert!(read_solution(&file, text).unwrap_err().message.contains(cause), "{text}");
    }
}
