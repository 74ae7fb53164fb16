//! The invariant of a proof about programs, over their own variables and lines.

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_checker::programs::{Proof, Region};
use twinproof_ir::{Term, Terms};
use twinproof_model::program::{Instruction, Location, Origin};
use twinproof_model::{Program, TraceFormula};
use twinproof_source::Sources;
use twinproof_symbolic::{Notation, Problem, scalar_names};

use crate::{Section, Table};

/// How many operators and operands a condition may have when it is written out.
const MOST_PARTS: usize = 150;
/// How many places and conditions are shown.
const MOST_REGIONS: usize = 100;
const MOST_CONDITIONS: usize = 40;

const END: &str = "end";

/// `formula` is the safety form that the proof is about.
pub fn invariant(formula: &TraceFormula, proof: &Proof, sources: &Sources, budget: &Budget) -> Option<Vec<Section>> {
    let paragraph = |text: &str| Section::Paragraph(text.into());
    let Proof::Inductive(regions) = proof else {
        return Some(vec![paragraph(
            "The proof needs no invariant: the runs are short, and it covers all their paths at once.",
        )]);
    };
    let problem = Problem::new(formula, budget).ok()?;
    let names = formula.prefix.iter().map(|run| format!("{} at", run.name).trim_start().to_owned());
    let (mut table, mut is_whole) = (Table::new(names.chain(["this holds".into()])), regions.len() <= MOST_REGIONS);
    for region in regions.iter().take(MOST_REGIONS) {
        let places: Vec<_> =
            problem.machines.iter().zip(&region.position.at).map(|(it, at)| place(&it.program, *at, sources)).collect();
        let (conditions, is_all) = conditions(formula, &problem, region)?;
        is_whole &= is_all;
        if !conditions.is_empty() && places.iter().any(|place| place != END) {
            table.row(places.into_iter().chain([conditions.join(" && ")]));
        }
    }
    let lead = match (table.rows.is_empty(), problem.universal < formula.prefix.len()) {
        (true, _) => "The proof's invariant says nothing more about the model's variables.",
        (_, true) => "Whatever the universal runs do, the existential ones can keep this invariant:",
        (_, false) => "Every step of the runs keeps this invariant:",
    };
    let rest = (!is_whole).then(|| {
        paragraph("Long conditions, and those on the proof's own variables, are left out. `--evidence` writes all.")
    });
    Some(
        [paragraph(lead)]
            .into_iter()
            .chain((!table.rows.is_empty()).then_some(Section::Table(table)))
            .chain(rest)
            .collect(),
    )
}

fn place(program: &Program, at: Location, sources: &Sources) -> String {
    match program.instructions[at] {
        _ if at == 0 => "start".to_owned(),
        Instruction::End => END.to_owned(),
        _ => format!("line {}", sources.line(program.spans[at])),
    }
}

/// What a region claims, and whether that is all. It is nothing for one that is never reached.
fn conditions(formula: &TraceFormula, problem: &Problem, region: &Region) -> Option<(Vec<String>, bool)> {
    let (terms, mut names) = (Terms::default(), FxHashMap::default());
    let generic = problem.generic(&terms, &region.position);
    for ((run, machine), paths) in formula.prefix.iter().zip(&problem.machines).zip(&generic.runs) {
        for id in machine.program.live(paths.location).filter(|_| run.system.code().is_some()) {
            let variable = &machine.program.variables[id];
            if variable.is_shown() {
                let dot = if run.name.is_empty() { "" } else { "." };
                let prime = if variable.origin == Origin::SecondCopy { "'" } else { "" };
                let name = format!("{}{dot}{}{prime}", run.name, variable.name);
                names.extend(paths.values[id].iter().copied().zip(scalar_names(&name, &variable.ty)));
            }
        }
    }
    let (notation, claims) =
        (Notation { terms: &terms, names: &names }, terms.parse(&region.claims, &generic.parameters)?);
    let all = terms.conjuncts(claims[0]).into_iter().filter(|term| terms.value(*term).is_none());
    let (mut shown, mut hidden): (Vec<Term>, Vec<Term>) =
        all.partition(|term| is_short(&terms, *term) && notation.is_named(*term));
    hidden.extend(shown.split_off(shown.len().min(MOST_CONDITIONS)));
    let (short, long): (Vec<Term>, Vec<Term>) = shown.into_iter().partition(|term| notation.can_show(*term));
    let short = Some(notation.show_all(&short)).filter(|text| !text.is_empty());
    let long = long.into_iter().map(|term| format!("({})", notation.show(term)));
    Some((short.into_iter().chain(long).collect(), hidden.is_empty()))
}

/// Shared parts count each time, as they do in its text.
fn is_short(terms: &Terms, term: Term) -> bool {
    let mut pending = vec![term];
    (0..MOST_PARTS).any(|_| pending.pop().map(|term| pending.extend(terms.node(term).operands())).is_none())
}
