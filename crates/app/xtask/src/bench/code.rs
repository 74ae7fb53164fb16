//! Constant time of compiled code, beside one run of valgrind's memcheck. That tests one path, and sees no divisions.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Bench;
use crate::Result;

pub fn run(bench: &Bench) -> Result<()> {
    for (_, table) in bench.real("tsv")? {
        let folder = table.parent().expect("it is a file");
        if !folder.join("mains").is_dir() {
            continue;
        }
        for line in std::fs::read_to_string(&table)?.lines().skip(1) {
            let [name, expected, _, _, files, property] = line.split('\t').collect::<Vec<_>>()[..] else { continue };
            if !bench.wants(name) {
                continue;
            }
            let files: Vec<PathBuf> = files.split(' ').map(|file| folder.join(file)).collect();
            let property = (property != "-").then_some(["-e", property]);
            let ours = bench.ours(bench.twinproof("check").args(&files).args(property.iter().flatten()))?;
            let verdict = ours.run.verdict();
            if verdict.is_some_and(|verdict| verdict != expected) {
                return Err(format!("{name} should be {expected}").into());
            }
            let test = executable(bench, folder, &files)?;
            // Its answer is not compared, since it has false alarms and misses leaks.
            let valgrind = bench.rival(
                ("valgrind", "valgrind"),
                |valgrind| valgrind.arg("--quiet").arg(&test),
                |run| run.code.and(verdict),
            )?;
            bench.table.row(name, &ours, &valgrind);
        }
    }
    Ok(())
}

/// The same test for valgrind: the file itself, or the harness in C with its library.
fn executable(bench: &Bench, folder: &Path, files: &[PathBuf]) -> Result<PathBuf> {
    let [harness, library] = files else { return Ok(files[0].clone()) };
    let main = folder.join("mains").join(harness.strip_prefix(folder.join("harnesses"))?).with_extension("c");
    let output = bench.scratch.join("test");
    if bench.peer("valgrind").is_some() {
        let status = Command::new("cc").arg("-no-pie").args([&main, library]).arg("-o").arg(&output).status()?;
        status.success().then_some(()).ok_or_else(|| format!("{} does not compile", main.display()))?;
    }
    Ok(output)
}
