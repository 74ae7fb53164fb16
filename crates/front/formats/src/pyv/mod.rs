//! The files of mypyvy (Wilcox, Feldman, Padon and Shoham, 2024), as first-order transition systems.

mod enumerations;
mod grammar;
mod steps;
mod translate;
mod typing;

use twinproof_model::first_order::{Advice, Formula, Location, Protocol, Statement, TransitionSystem};
use twinproof_source::{Diagnostic, FileId};

use self::enumerations::Enumerations;
use self::grammar::{Claim, Declaration, File};
use self::translate::Translator;

/// How deep formulas may nest, also with their definitions written out, and how many parts all may have then.
const MAX_DEPTH: usize = 500;
const MAX_PARTS: usize = 1 << 20;

type Read<T> = Result<T, Diagnostic>;

pub fn read(file: FileId, text: &str) -> Read<Protocol> {
    let file = grammar::parse(file, text)?;
    let types = typing::infer(&file)?;
    let plain = protocol(&file, Translator::new(&file, &types, &Enumerations::default()))?;
    let enumerations = Enumerations::of(&plain);
    if enumerations.is_empty() { Ok(plain) } else { protocol(&file, Translator::new(&file, &types, &enumerations)) }
}

fn protocol<'f, 'a>(file: &'f File<'a>, mut translator: Translator<'f, 'a>) -> Read<Protocol> {
    let (mut axioms, mut derived, mut inits) = (Vec::new(), Vec::new(), Vec::new());
    let (mut safety, mut lemmas, mut unchecked) = (Vec::new(), Vec::new(), 0);
    for declaration in &file.declarations {
        match declaration {
            Declaration::Formula(Claim::Theorem(_), ..) | Declaration::Unchecked => unchecked += 1,
            Declaration::Formula(claim, name, written) => {
                let formula = translator.state_formula(written)?;
                let statement =
                    || Statement { name: name.map(|it| it.text.into()), span: written.span, formula: formula.clone() };
                match claim {
                    Claim::Safety => safety.push(statement()),
                    Claim::Invariant => lemmas.push(statement()),
                    Claim::Init => inits.push(formula),
                    Claim::Derived => derived.push(formula),
                    _ => axioms.push(formula),
                }
            }
            _ => {}
        }
    }
    let claims_lemmas = safety.is_empty();
    if claims_lemmas {
        safety = std::mem::take(&mut lemmas);
    }
    if safety.is_empty() {
        return Err(Diagnostic::new(
            file.end,
            "the file has no `safety` and no `invariant`, so there is nothing to check",
        ));
    }
    let lasting: Vec<Formula> = axioms.iter().chain(&derived).cloned().collect();
    let mut edges = vec![translator.start(Formula::all(lasting.iter().chain(&inits).cloned()))];
    let mut parameters = vec![Vec::new()];
    for declaration in &file.declarations {
        if let Declaration::Definition(definition) = declaration
            && definition.is_transition
        {
            let (edge, own) = translator.transition(definition, &derived)?;
            edges.push(edge);
            parameters.push(own);
        }
    }
    let formulas = |all: &[Statement]| Vec::from_iter(all.iter().map(|it| it.formula.clone()));
    let location = |name: &str, safe| Location { name: name.into(), safe };
    let locations = vec![
        location("before the start", Formula::TRUE),
        location("from the start on", Formula::all(formulas(&safety))),
    ];
    let advice = Advice {
        location: Protocol::RUNNING,
        axioms: lasting,
        lemmas: formulas(&lemmas),
        hints: inits,
        live: Vec::new(),
    };
    let system = TransitionSystem { vocabulary: translator.vocabulary, locations, edges };
    Ok(Protocol { system, advice, safety, lemmas, parameters, claims_lemmas, unchecked })
}
