//! Each check of each example ends with a comment that states its verdict.

use tempfile::TempDir;
use twinproof::report::terminal;
use twinproof::{Project, Request};

use crate::support::{CAN_BUILD, LIBRARY, cc, certified, repository};

#[test]
fn every_example_gets_the_verdicts_that_it_states() {
    let mut pending = vec![repository().join("examples")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "twin") {
            let source = path.with_extension("c");
            if source.exists() && !CAN_BUILD {
                continue;
            }
            let folder = TempDir::new().unwrap();
            let library = source.exists().then(|| cc(folder.path(), &source, LIBRARY, "library.so"));
            let project = Project::load(&Request::files([path.clone()].into_iter().chain(library))).unwrap();
            for check in project.checks() {
                let rest = &project.sources().get(check.span.file).text[check.span.end..];
                let stated =
                    rest.lines().next().and_then(|line| line.split_once("// ")).map_or("", |(_, comment)| comment);
                let verdict = terminal::word(certified(&project, check).verdict);
                assert!(stated.starts_with(verdict), "{}: `{}` is {verdict}", path.display(), check.name);
            }
        }
    }
}
