//! The rules of docs/architecture.md that the crates' dependencies can show.

use std::collections::BTreeMap;
use std::fs;

use crate::support::repository;

/// For each crate, what it depends on outside its tests. The project's own crates go by their folders' names.
fn dependencies() -> BTreeMap<String, Vec<String>> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let folder = entry.unwrap();
        let manifest = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let section = manifest
            .lines()
            .skip_while(|line| *line != "[dependencies]")
            .skip(1)
            .take_while(|line| !line.starts_with('['));
        let names = section
            .filter_map(|line| line.split(['.', ' ']).next())
            .map(|name| name.trim_start_matches("twinproof-").to_owned());
        (folder.file_name().into_string().unwrap(), names.collect())
    };
    let layers = repository().join("crates").read_dir().unwrap();
    layers.flat_map(|layer| layer.unwrap().path().read_dir().unwrap()).map(read).collect()
}

#[test]
fn data_flows_one_way() {
    let crates = dependencies();
    let users = |used: &str| {
        crates
            .iter()
            .filter(|(_, all)| all.iter().any(|one| one == used))
            .map(|(name, _)| &name[..])
            .collect::<Vec<_>>()
    };
    assert_eq!(users("syntax"), ["elaborate", "twinproof"], "engines never see syntax");
    assert_eq!(users("serde_json"), ["cli", "hardware", "report"], "only readers and the outermost crates know JSON");
    assert_eq!(users("report"), ["cli", "twinproof"]);

    assert!(!users("explicit").contains(&"elaborate"), "the checker trusts the systems that are elaborated");

    let mut trusted = vec!["checker"];
    while let Some(name) = trusted.pop() {
        assert!(
            ["checker", "model", "ir", "bits", "source", "budget", "sat", "smt", "symbolic", "bdd", "encoding"]
                .contains(&name)
                || ["machine", "harness", "taint", "miter", "child"].contains(&name),
            "the checker depends on `{name}`"
        );
        trusted.extend(crates[name].iter().map(String::as_str).filter(|used| crates.contains_key(*used)));
    }
}

#[test]
fn the_map_of_the_code_names_every_crate() {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let missing: Vec<String> = dependencies().into_keys().filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert_eq!(missing, [""; 0]);
}
