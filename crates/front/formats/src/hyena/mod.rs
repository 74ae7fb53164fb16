//! The files of Hyena, Nießen and Weissenbacher's tool: programs over integers, and queries about their runs.
//!
//! A query states a condition that must hold at each observation. Search bounds and expected outcomes are skipped.

mod expression;
mod program;

use rustc_hash::FxHashMap;
use twinproof_model::{Expr, ExprKind, Numbered, Quantifier, System, SystemKind, TraceFormula, Type};
use twinproof_source::sexp::{Sexp, Sexps};
use twinproof_source::{Diagnostic, FileId, Span};

use self::expression::Names;

/// How deep statements and expressions may nest.
const MAX_DEPTH: usize = 500;

type Read<T> = Result<T, Diagnostic>;

/// By name, each with the names of its variables.
type Programs<'a> = FxHashMap<&'a str, (System, Numbered<String>)>;

#[derive(Default)]
pub struct File {
    pub programs: Vec<System>,
    pub queries: Vec<(Span, TraceFormula)>,
}

#[derive(Clone, Copy)]
struct Place {
    file: FileId,
    depth: usize,
}

impl Place {
    fn span(self, sexp: Sexp) -> Span {
        Span::new(self.file, sexp.bytes())
    }

    fn error(self, sexp: Sexp, message: impl Into<String>) -> Diagnostic {
        // Of a long list, its first word is enough.
        Diagnostic::new(self.span(sexp.items().first().copied().unwrap_or(sexp)), message)
    }

    fn inside(self, sexp: Sexp) -> Read<Self> {
        match self.depth {
            ..MAX_DEPTH => Ok(Self { depth: self.depth + 1, ..self }),
            _ => Err(self.error(sexp, format!("this nests more than {MAX_DEPTH} levels deep"))),
        }
    }

    fn name<'a>(self, sexp: Sexp<'a>) -> Read<&'a str> {
        sexp.atom().ok_or_else(|| self.error(sexp, "expected a name"))
    }
}

pub fn read(file: FileId, text: &str) -> Read<File> {
    let unpaired = |at| Diagnostic::new(Span::new(file, at..at + 1), "this parenthesis has no partner");
    let (sexps, place, mut read) = (Sexps::parse(text).map_err(unpaired)?, Place { file, depth: 0 }, File::default());
    let mut programs = Programs::default();
    for command in sexps.items() {
        match command.form().as_ref().map(|(head, rest)| (*head, &rest[..])) {
            Some(("define-program", [name, body @ ..])) => {
                let own = place.name(*name)?;
                if programs.contains_key(own) {
                    return Err(place.error(*name, format!("there are two programs named `{own}`")));
                }
                let (program, variables) = program::read(body, place.span(*name), place)?;
                let system = System::new(own, SystemKind::Program(program.into()));
                programs.insert(own, (system.clone(), variables));
                read.programs.push(system);
            }
            Some(("find-counterexample", [formula])) => {
                read.queries.push((place.span(*formula), query(*formula, &programs, place)?));
            }
            Some(("strategy" | "expect" | "print-stats", _)) => {}
            _ => {
                return Err(
                    place.error(command, "expected `(define-program NAME ...)` or `(find-counterexample FORMULA)`")
                );
            }
        }
    }
    Ok(read)
}

fn query(mut rest: Sexp, programs: &Programs, place: Place) -> Read<TraceFormula> {
    let mut prefix = Vec::<Quantifier>::new();
    while let Some((kind @ ("forall" | "exists"), operands)) = rest.form() {
        let (&[traces, inner], Some(("traces", names))) =
            (&operands[..], operands.first().and_then(|first| first.form()))
        else {
            return Err(place.error(rest, format!("expected `({kind} (traces PROGRAM [NAME]) FORMULA)`")));
        };
        let (&[program @ run] | &[program, run]) = &names[..] else {
            return Err(place.error(traces, "expected `(traces PROGRAM [NAME])`"));
        };
        let (wanted, name, universal) = (place.name(program)?, place.name(run)?, kind == "forall");
        let Some(system) = programs.get(wanted).map(|(system, _)| system.clone()) else {
            let error = place.error(program, format!("no program `{wanted}` is defined before this"));
            return Err(error.suggest(wanted, programs.keys()));
        };
        if prefix.iter().any(|other| other.name == name) {
            return Err(place.error(run, format!("there are two runs named `{name}`")));
        } else if universal && prefix.last().is_some_and(|last| !last.universal) {
            return Err(place.error(rest, "every `forall` must come before the first `exists`"));
        } else if prefix.len() == TraceFormula::MAX_RUNS {
            return Err(place.error(rest, format!("a formula names at most {} runs", TraceFormula::MAX_RUNS)));
        }
        prefix.push(Quantifier::new(universal, name, system, prefix.len(), place.span(run)));
        rest = inner;
    }
    if prefix.is_empty() {
        return Err(place.error(rest, "expected `forall` or `exists`"));
    }
    let condition = expression::condition(rest, &mut Runs(&prefix, programs), place)?;
    Ok(TraceFormula::always(prefix, condition))
}

struct Runs<'a>(&'a [Quantifier], &'a Programs<'a>);

impl Names for Runs<'_> {
    /// A variable needs no run if only one has it.
    fn value(&mut self, sexp: Sexp, place: Place) -> Read<Expr> {
        let (run, name) = match sexp.form().as_ref().map(|(head, rest)| (*head, &rest[..])) {
            Some(("trace-value", &[run, name])) => (Some(place.name(run)?), place.name(name)?),
            _ => (None, sexp.atom().ok_or_else(|| place.error(sexp, "expected a number"))?),
        };
        let found = self.0.iter().filter(|one| run.is_none_or(|run| one.name == run)).filter_map(|one| {
            let variable = self.1[one.system.name()].1.get_index_of(name)?;
            Some(Expr::new(ExprKind::Variable { part: one.first_part, variable }, Type::Int, place.span(sexp)))
        });
        let error = |message| Diagnostic::new(place.span(sexp), message);
        match (&found.collect::<Vec<_>>()[..], run) {
            ([only], _) => Ok(only.clone()),
            ([], Some(run)) => Err(error(format!("there is no run `{run}` with a variable `{name}`"))),
            ([], None) => Err(error(format!("no run has a variable `{name}`"))),
            _ => Err(error(format!("more than one run has a variable `{name}`"))
                .help(format!("write `(trace-value RUN {name})`"))),
        }
    }
}
