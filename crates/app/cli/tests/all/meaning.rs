//! Small models on which a verdict could mislead, and easy questions about large ones. Each check ends with its answer, which is model-labelled.

use std::fs;

use twinproof::report::terminal;
use twinproof::{Budget, Error, Limits, Project, Request};

use crate::support::{assert_certified, repository};

#[test]
fn each_check_gets_its_stated_answer_with_evidence() {
    assert!(stated_answers("meaning") > 100);
}

#[test]
fn no_easy_question_is_unknown() {
    assert!(stated_answers("easy") > 50);
}

/// Checks those of a folder, and counts them.
fn stated_answers(folder: &str) -> usize {
    let mut count = 0;
    for file in repository().join("crates/app/cli/tests").join(folder).read_dir().unwrap() {
        let path = file.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        for check in text.split("\ncheck ").skip(1) {
            let (name, stated) = (check.split(':').next().unwrap(), check.split("// ").nth(1).unwrap());
            let request = Request { files: vec![path.clone()], only: Some(vec![name.into()]), ..Request::default() };
            let answer = Project::load(&request).and_then(|project| {
                let outcome = project.run(
                    &project.checks()[0],
                    true,
                    &Budget::new(&Limits { memory: Some(4 << 30), ..Limits::default() }),
                )?;
                assert_certified(&project, &project.checks()[0], outcome.verdict, outcome.evidence.as_ref());
                Ok(terminal::word(outcome.verdict))
            });
            let word = if let Err(Error::Input { .. }) = answer { "refused" } else { answer.as_ref().unwrap() };
            let mut allowed = stated.lines().next().unwrap().split(" or ");
            assert!(allowed.any(|it| it.starts_with(word)), "{name} in {}: {answer:?}", path.display());
            count += 1;
        }
    }
    count
}
