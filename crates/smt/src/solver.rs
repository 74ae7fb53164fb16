//! Questions about formulas without quantifiers.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use twinproof_budget::{Budget, Stop};
use twinproof_model::Halt;
use twinproof_source::sexp::Sexps;

use crate::parse::Parser;
use crate::print::symbol;
use crate::process::Process;
use crate::{Model, Node, Op, Sort, Term, Terms};

/// An effort that only the budget limits. Other efforts are in Z3's own steps, some millions to a second, so that
/// what is given up does not depend on the clock.
pub const UNLIMITED: u32 = 0;

/// After so many crashes and error lines, a solver says so in place of trying again.
const MAX_FAILURES: usize = 4;

const WORK_OF_ASKING: u64 = 1000;

thread_local! {
    /// Starting Z3 takes as long as a hundred small questions, so the solvers of a thread share one process. It ends
    /// with the thread.
    static PROCESS: RefCell<Option<Process>> = const { RefCell::new(None) };
}

pub enum Answer {
    /// The model has been checked against the formulas.
    Sat(Model),
    Unsat,
    /// It gave up, crashed or reported an error.
    Unknown,
}

impl Answer {
    pub fn is_unsat(&self) -> bool {
        matches!(self, Answer::Unsat)
    }
}

/// How much [work](Solver::work) each of the solvers that share it may do. Rivals use it to be judged without a clock.
#[derive(Clone)]
pub struct Meter(Arc<AtomicU64>);

impl Default for Meter {
    fn default() -> Self {
        Self(Arc::new(AtomicU64::new(u64::MAX)))
    }
}

impl Meter {
    pub fn limit(&self, work: u64) {
        self.0.fetch_min(work, Ordering::Relaxed);
    }
}

/// Z3 starts at the first question that simplification does not answer.
pub struct Solver {
    pub terms: Terms,
    pub budget: Budget,
    pub meter: Meter,
    work: Cell<u64>,
    failures: Cell<usize>,
}

impl Solver {
    pub fn new(budget: &Budget) -> Self {
        let (terms, meter) = (Terms::default(), Meter::default());
        Self { terms, budget: budget.clone(), meter, work: Cell::new(0), failures: Cell::new(0) }
    }

    /// What its questions have cost, in the unit of efforts.
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    /// Whether the formulas can hold together. No question depends on an earlier one.
    pub fn solve(&self, formulas: &[Term], effort: u32) -> Result<Answer, Halt> {
        self.count_question()?;
        let (terms, formula) = (&self.terms, self.terms.all(formulas.iter().copied()));
        let zeros = terms.model([]);
        if formula == Term::FALSE {
            return Ok(Answer::Unsat);
        } else if zeros.holds(formula) {
            return Ok(Answer::Sat(zeros));
        }
        let mut process = PROCESS.take().map_or_else(|| Process::start(&self.budget), Ok)?;
        match self.consult(&mut process, formula, effort)? {
            Some(answer) => {
                PROCESS.set(Some(process));
                Ok(answer)
            }
            None => self.count_failure().map(|()| Answer::Unknown),
        }
    }

    pub fn is_unsat(&self, formulas: &[Term], effort: u32) -> Result<bool, Halt> {
        Ok(self.solve(formulas, effort)?.is_unsat())
    }

    fn consult(&self, process: &mut Process, formula: Term, effort: u32) -> Result<Option<Answer>, Halt> {
        let (terms, variables) = (&self.terms, self.terms.variables(&[formula]));
        let Some(answer) = self.check(process, &self.script(formula, effort))? else { return Ok(None) };
        let symbols = variables.iter().map(|variable| symbol(*variable)).collect::<Vec<_>>().join(" ");
        let values = if answer == "sat" { format!("(get-value ({symbols}))") } else { String::new() };
        let Some(values) = process.ask(&format!("(set-option :rlimit 0){values}(pop)"), &self.budget)? else {
            return Ok(None);
        };
        let model = || {
            let (sexps, mut parser) = (Sexps::parse(&values).ok()?, Parser { terms, names: Default::default() });
            let pairs = sexps.items().first()?.items().into_iter().zip(&variables).map(|(pair, variable)| {
                let value = parser.term(*pair.items().get(1)?, 0)?;
                (terms.sort(value) == terms.sort(*variable)).then_some((*variable, value))
            });
            Some(terms.model(pairs.collect::<Option<Vec<_>>>()?)).filter(|model| model.holds(formula))
        };
        Ok(match answer.as_str() {
            "sat" => model().map(Answer::Sat),
            "unsat" => Some(Answer::Unsat),
            "unknown" => Some(Answer::Unknown),
            _ => None,
        })
    }

    /// The answer to a script that ends with a check. Its work is counted.
    pub(crate) fn check(&self, process: &mut Process, script: &str) -> Result<Option<String>, Halt> {
        let printed = process.ask(&format!("(get-info :rlimit){script}(get-info :rlimit)"), &self.budget)?;
        let lines: Vec<&str> = printed.iter().flat_map(|printed| printed.lines()).collect();
        let [before, answer, after] = lines[..] else { return Ok(None) };
        let [before, after] = [before, after].map(|line| line.trim_matches(|c: char| !c.is_ascii_digit()).parse());
        self.work.update(|work| work + u64::saturating_sub(after.unwrap_or(0), before.unwrap_or(0)));
        Ok(Some(answer.to_owned()))
    }

    fn script(&self, formula: Term, effort: u32) -> String {
        let (terms, mut script) = (&self.terms, String::from("(push)"));
        let (mut bounded, mut has_integers, mut has_words) = (vec![formula], false, false);
        for term in terms.subterms(&[formula]) {
            has_integers |= terms.sort(term) == Sort::Int;
            has_words |= matches!(terms.sort(term), Sort::Bits(_));
            match *terms.node(term) {
                Node::Variable(_) => _ = write!(script, "(declare-const {} {})", symbol(term), terms.sort(term)),
                Node::Apply(Op::If, _) if terms.bounds(term).is_some() => bounded.push(term),
                _ => {}
            }
        }
        // Without the bounds of conditionals, the solver would try both sides of each to bound their sum.
        let assertion = terms.printed(&bounded, true, |texts| {
            let lemmas = bounded.iter().zip(texts).filter_map(|(term, text)| {
                let (low, high) = terms.bounds(*term)?;
                let [low, high] = [low, high].map(|bound| terms.printed(&[terms.integer(bound)], true, |t| t.concat()));
                Some(format!(" (<= {low} {text} {high})"))
            });
            format!("(and {}{})", texts[0], lemmas.collect::<String>())
        });
        let check = if has_words && !has_integers { "(check-sat-using qfbv)" } else { "(check-sat)" };
        script + &format!("(assert {assertion}){}{check}", self.limits(effort))
    }

    /// The time limit is for the case that this process is killed and cannot kill its child.
    pub(crate) fn limits(&self, effort: u32) -> String {
        let left = self.budget.remaining().and_then(|left| u32::try_from(left.as_millis() + 1000).ok());
        format!("(set-option :rlimit {effort})(set-option :timeout {})", left.unwrap_or(u32::MAX))
    }

    pub(crate) fn count_question(&self) -> Result<(), Stop> {
        self.work.update(|work| work + WORK_OF_ASKING);
        if self.work() > self.meter.0.load(Ordering::Relaxed) { Err(Stop::Cancelled) } else { self.budget.check() }
    }

    fn count_failure(&self) -> Result<(), Halt> {
        self.failures.update(|failures| failures + 1);
        match self.failures.get() {
            ..MAX_FAILURES => Ok(()),
            _ => Err(Halt::Unsupported("the solver keeps crashing or reporting errors".into())),
        }
    }
}
