//! Constrained Horn clauses, for Z3's Spacer (Komuravelli, Gurfinkel and Chaki, 2014).

use std::fmt::Write;

use twinproof_ir::{Parser, Sort, Term, symbol};
use twinproof_model::Halt;
use twinproof_smt::Solver;
use twinproof_source::sexp::Sexps;
use twinproof_symbolic::{Clause, Horn};

/// Inlining would leave quantifiers in the solution.
const OPTIONS: &str = "(set-logic HORN)(set-option :fp.xform.inline_linear false)\
    (set-option :fp.xform.inline_eager false)(set-option :fp.xform.slice false)(set-option :fp.spacer.global true)";

pub enum Solution {
    /// A formula for each predicate, over its parameters. It has not been checked.
    Found(Vec<Term>),
    Impossible,
    Unknown,
}

pub fn solve_horn(solver: &Solver, horn: &Horn, effort: u32) -> Result<Solution, Halt> {
    let (terms, mut script) = (&solver.terms, String::new());
    for (number, parameters) in horn.predicates.iter().enumerate() {
        let sorts: Vec<String> = parameters.iter().map(|parameter| terms.sort(*parameter).to_string()).collect();
        _ = write!(script, "(declare-fun p{number} ({}) Bool)", sorts.join(" "));
    }
    let call = |number: usize, arguments: &[String]| match arguments {
        [] => format!("p{number}"),
        _ => format!("(p{number} {})", arguments.join(" ")),
    };
    for Clause { from, guard, to } in &horn.clauses {
        solver.budget.check()?;
        let parameters = from.map_or(&[][..], |from| &horn.predicates[from]);
        let roots = [&[*guard][..], parameters, to.as_ref().map_or(&[], |(_, arguments)| arguments)].concat();
        let bind = |variable: Term| format!("({} {})", symbol(variable), terms.sort(variable));
        let bound: String = terms.variables(&roots).into_iter().map(bind).collect();
        let body = terms.printed_within(&roots, &solver.budget, |texts| {
            let (parameters, arguments) = texts[1..].split_at(parameters.len());
            let from = from.map_or("true".into(), |from| call(from, parameters));
            let to = to.as_ref().map_or("false".into(), |(to, _)| call(*to, arguments));
            format!("(=> (and {from} {}) {to})", texts[0])
        })?;
        _ = write!(script, "(assert (forall ((unused Bool){bound}) {body}))");
    }
    // A process has one logic for life.
    let mut process = solver.own_process()?;
    if process.ask(OPTIONS, &solver.budget)?.is_none() {
        return Ok(Solution::Unknown);
    }
    let answer = solver.check(&mut process, &(script + &solver.limits(effort) + "(check-sat)"))?;
    Ok(match answer.as_deref() {
        Some("sat") => {
            let model = process.ask("(set-option :rlimit 0)(get-model)", &solver.budget)?;
            model.and_then(|model| definitions(solver, &model, horn)).map_or(Solution::Unknown, Solution::Found)
        }
        Some("unsat") => Solution::Impossible,
        _ => Solution::Unknown,
    })
}

fn definitions(solver: &Solver, model: &str, horn: &Horn) -> Option<Vec<Term>> {
    let (sexps, mut formulas) = (Sexps::parse(model).ok()?, vec![Term::FALSE; horn.predicates.len()]);
    for definition in sexps.items().first()?.items() {
        let [_, name, parameters, _, body] = definition.items()[..] else { return None };
        let Some(Ok(number)) = name.atom()?.strip_prefix('p').map(str::parse::<usize>) else { continue };
        let pairs = parameters.items().into_iter().zip(horn.predicates.get(number)?);
        let names = pairs.map(|(parameter, own)| Some((parameter.form()?.0.to_owned(), vec![*own])));
        let formula = Parser::new(&solver.terms, names.collect::<Option<_>>()?).term(body, 0);
        formulas[number] = formula.filter(|formula| solver.terms.sort(*formula) == Sort::Bool)?;
    }
    Some(formulas)
}
