//! `solve`, `play` and `export`.

use std::fs;

use tempfile::TempDir;

use crate::support::{folder_with, repository, run};

fn vending() -> TempDir {
    folder_with("m.twin", fs::read(repository().join("examples/games/vending.twin")).unwrap())
}

/// Odd can stay on vertex 3. On the cycle of the others the highest priority is even and the lowest is odd.
const GAME: &str = "parity 3;\r\n0 2 0 1,3;\r\n1 1 1 0;\r\n3 1 1 3,0;\r\n";

#[test]
fn solve_counts_winners_and_checks_solutions() {
    let utf16: Vec<u8> = format!("\u{feff}{GAME}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [GAME.into(), format!("\u{feff}{GAME}").into_bytes(), utf16] {
        let folder = folder_with("g.pg", bytes);
        let solve = |more: &[&str]| run(folder.path(), &[&["solve", "g.pg"], more].concat(), "");
        let won = |more| serde_json::from_str::<serde_json::Value>(&solve(more).1).unwrap()["won_by_even"].clone();
        assert_eq!((won(&["--json"]), won(&["--json", "--min-parity"])), (2.into(), 0.into()));

        assert_eq!(solve(&["--verify", "--solution", "g.sol"]).0, 0);
        assert_eq!(fs::read_to_string(folder.path().join("g.sol")).unwrap(), "paritysol 3;\n0 0 1;\n1 0;\n3 1 3;\n");
        assert_eq!(solve(&["--certify", "g.sol"]).0, 0);
        let (code, said) = solve(&["--certify", "g.sol", "--min-parity"]);
        assert!(code == 1 && said.starts_with("refused: at vertex 1"), "{said}");
        assert_eq!(solve(&["--solution", "g.pg"]).0, 2);
    }
}

#[test]
fn solve_places_a_fault() {
    let (code, said) = run(folder_with("g.pg", GAME.replace("1 1 1 0", "1 1 1 2")).path(), &["solve", "g.pg"], "");
    assert!(code == 2 && said.contains("g.pg:3:1") && said.contains("vertex 1 moves to 2"), "{said}");
}

#[test]
fn a_play_can_be_lost_taken_back_and_lost_again() {
    let arguments = ["play", "m.twin", "--only", "early_vs_late"];
    let (code, said) = run(vending().path(), &arguments, "back\n7\nwhat\n1\n1\nback\n2\nquit\nunread\n");
    let expected = [
        "You are the defender",
        "1  b takes coin -> tea_only",
        "You have made no move yet",
        "from 1 to 2",
        "Type the number of a move",
        "You lose: `b` cannot take `coffee`",
        "The play is over",
        "2  b takes coin -> coffee_only",
        "You lose: `b` cannot take `tea`",
    ];
    let rest = expected.iter().try_fold(said.as_str(), |rest, text| Some(rest.split_once(text)?.1));
    assert!(code == 0 && rest.is_some_and(|rest| rest.ends_with("> ")), "{said}");
}

#[test]
fn against_a_proof_the_person_attacks_until_the_play_repeats() {
    let (_, said) = run(vending().path(), &["play", "m.twin", "--only", "late_vs_early"], "1\n\n");
    assert!(said.contains("You are the attacker") && said.contains("which `nu X` allows"), "{said}");
    let (code, said) = run(vending().path(), &["play", "m.twin"], "");
    assert!(code == 2 && said.contains("--only"), "{said}");
}

#[test]
fn what_is_exported_reads_back_the_same() {
    let folder = vending();
    let twinproof = |arguments: &[&str]| run(folder.path(), arguments, "");
    assert_eq!(twinproof(&["export", "m.twin", "--system", "Slow || Early", "-o", "both.aut"]).0, 0);
    assert_eq!(twinproof(&["check", "m.twin", "both.aut", "-e", "bisimulation(M, Slow || Early)"]).0, 0);
    for (check, winner) in [("weakly", "Even wins the first"), ("strongly", "Odd wins the first")] {
        assert_eq!(twinproof(&["export", "m.twin", "--only", check, "--names", "-o", "g.pg"]).0, 0);
        assert!(twinproof(&["solve", "g.pg"]).1.contains(winner));
    }
    let (_, drawing) = twinproof(&["export", "m.twin", "--only", "early_vs_late", "--format", "dot"]);
    assert!(
        drawing.contains("a: paid\\nb: idle\\n<b.coin> X") && drawing.contains("0 -> 1 [color=darkorange3"),
        "{drawing}"
    );
}

#[test]
fn exported_labels_stay_text() {
    let folder = folder_with("m.aut", "des (0,1,1)\n(0,\"a\"]; \\N &lt;\",0)\n");
    let (_, drawing) = run(folder.path(), &["export", "m.aut", "--format", "dot"], "");
    assert!(drawing.contains(r#"[label="a\"]; \\N &amp;lt;"]"#), "{drawing}");

    let folder = folder_with("m.twin", "system S = traces(i);");
    let (code, said) = run(folder.path(), &["export", "m.twin", "-o", "m.aut"], "");
    assert!(code == 2 && said.contains("read as silent") && !folder.path().join("m.aut").exists(), "{said}");
}
