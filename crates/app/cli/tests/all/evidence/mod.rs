//! The checker against every kind of evidence: sound, spoilt, mutated, and for a model that has changed.

mod effort;
mod fuzz;
mod kinds;
mod obligations;
mod schemas;
#[cfg(target_os = "linux")]
mod solvers;
mod stored;

use serde_json::Value;
use twinproof::model::Property;
use twinproof::{Budget, Evidence, Project, Rejection, Request, Solver, Verdict};
use twinproof_report::schema::Document;

use self::kinds::{KINDS, Kind};

/// A row of [`KINDS`], decided.
struct Sample {
    kind: &'static Kind,
    /// The model as it was, and as it is changed, each with its verdict.
    models: [(Project, Verdict); 2],
    evidence: Value,
}

impl Sample {
    fn new(kind: &'static Kind) -> Self {
        let folder = tempfile::TempDir::new().unwrap();
        let [(before, (verdict, evidence)), (after, (later, _))] = [0, 1].map(|version| {
            let project = Project::load(&kind.write(version, folder.path())).unwrap_or_else(|error| panic!("{error}"));
            let (check, budget) = (&project.checks()[0], &Budget::unlimited());
            let found = match &check.property {
                // A level is given only where the search gives up.
                Property::Opacity(opacity) if kind.is_level() && version == 0 => {
                    let mut search = twinproof_traces_smt::abstraction::Search::new(opacity, budget).unwrap();
                    assert!(search.stage(0).unwrap().is_none());
                    search.give_up(None).map(|finding| (finding.verdict, finding.evidence)).unwrap()
                }
                _ => project.run(check, true, budget).map(|outcome| (outcome.verdict, outcome.evidence)).unwrap(),
            };
            (project, found)
        });
        Self { kind, models: [(before, verdict), (after, later)], evidence: serde_json::to_value(evidence).unwrap() }
    }

    fn all() -> &'static [Self] {
        static SAMPLES: std::sync::LazyLock<Vec<Sample>> =
            std::sync::LazyLock::new(|| KINDS.iter().map(Sample::new).collect());
        &SAMPLES
    }

    fn certify(&self, model: usize, evidence: &Value, solver: Solver) -> Result<Verdict, Rejection> {
        let (project, evidence) = (&self.models[model].0, serde_json::from_value::<Evidence>(evidence.clone()));
        let evidence = evidence.unwrap_or_else(|error| panic!("{}: {error}", self.kind.path));
        project.certify_with(solver, &project.checks()[0], &evidence, &Budget::unlimited())
    }
}

fn each_kind_is_accepted_only_as_it_is(solver: Solver) {
    let mut failures = Vec::new();
    for sample in Sample::all() {
        let Sample { kind: Kind { path, spoil: (place, wrong), .. }, models: [(_, before), (_, after)], evidence } =
            sample;
        let mut spoilt = evidence.clone();
        let is_refused =
            |model, evidence| matches!(sample.certify(model, evidence, solver), Err(Rejection::Invalid(_)));
        let failure = match spoilt.pointer_mut(place).map(|part| *part = serde_json::from_str(wrong).unwrap()) {
            _ if evidence.pointer(path).is_none_or(Value::is_null) => "is of another kind",
            _ if sample.certify(0, evidence, solver) != Ok(*before) => "is not accepted",
            None => "lacks the part to spoil",
            _ if !is_refused(0, &spoilt) => "is accepted though it is spoilt",
            _ if before == after => "has the same verdict after the change",
            _ if !is_refused(1, evidence) => "is accepted though the model has changed",
            _ => continue,
        };
        failures.push(format!("{path} {failure} ({before:?}): {evidence}"));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_kind_is_accepted_and_is_refused_once_it_is_spoilt_or_the_model_changes() {
    each_kind_is_accepted_only_as_it_is(Solver::Z3);
}

#[test]
#[ignore = "needs cvc5"]
fn cvc5_accepts_and_refuses_the_same() {
    each_kind_is_accepted_only_as_it_is(Solver::Cvc5);
}

#[test]
fn a_run_cannot_end_with_inputs_that_the_model_cannot_take() {
    let folder = crate::support::folder_with(
        "m.smv",
        "MODULE main IVAR i: boolean; VAR x: boolean; INIT x TRANS i & next(x) = x",
    );
    let certify = |condition: &str, input: bool| {
        let property = Some(format!("forall a in M :: always {condition}"));
        let project = Project::load(&Request { property, ..Request::files([folder.path().join("m.smv")]) }).unwrap();
        let runs = serde_json::json!({"runs": {"positions": [[{"at": 0, "values": [input, true]}]], "loops_to": null}});
        project.certify(&project.checks()[0], &serde_json::from_value(runs).unwrap(), &Budget::unlimited())
    };
    assert_eq!(certify("!a.i", true), Ok(Verdict::Violated));
    assert_eq!(
        certify("a.i", false),
        Err(Rejection::Invalid("a run ends with inputs that the model cannot take".into()))
    );
}

#[test]
fn the_table_has_every_variant_that_the_schema_has() {
    let schema = Document::Evidence.schema().to_value();
    let holders = [
        ("Evidence", ""),
        ("Change", "/attack/change"),
        ("AbstractionWitness", "/abstraction"),
        ("Exclusion", "/abstraction/attack/exclusion"),
        ("CodeWitness", "/code/witness"),
        ("Content", "/first_order/content"),
        ("NetworkWitness", "/network"),
        ("ProgramWitness", "/programs"),
        ("ProgramProof", "/programs/certificate/proof"),
        ("ReachabilityWitness", "/reachability"),
        ("Survey", "/absence/systems/0"),
        ("Fate", "/absence/systems/0/machine/fate"),
    ];
    for (name, place) in holders {
        for variant in schema["$defs"][name]["oneOf"].as_array().unwrap() {
            let variant = variant["required"][0].as_str().or(variant["const"].as_str()).unwrap();
            // It establishes no verdict, so there is nothing in it to spoil.
            if variant == "not_inductive" {
                continue;
            }
            let has_it = |found: &Value| found == variant || found.get(variant).is_some();
            assert!(
                Sample::all().iter().any(|sample| sample.evidence.pointer(place).is_some_and(has_it)),
                "{name}: {variant}"
            );
        }
    }
}
