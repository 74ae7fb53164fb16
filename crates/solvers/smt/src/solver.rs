//! Questions about formulas without quantifiers.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::time::Duration;

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_ir::{Environment, Lowering, Model, Node, Op, Parser, Sort, Term, Terms, symbol};
use twinproof_model::Halt;
use twinproof_source::sexp::Sexps;

use crate::{Backend, Process, Script};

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

/// Ends this thread's process, so that what is asked next cannot depend on what was asked before.
pub fn end_process() {
    PROCESS.set(None);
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

/// The solver starts at the first question that simplification does not answer.
pub struct Solver {
    pub terms: Terms,
    pub budget: Budget,
    /// Whether the lemmas behind an encoding are proved as it is built. Engines take them for granted.
    pub proves_lemmas: bool,
    /// The denials of those that have been, in pairs.
    pub proved: RefCell<FxHashSet<[Term; 2]>>,
    pub(crate) backend: Backend,
    work: Cell<u64>,
    failures: Cell<usize>,
}

impl Solver {
    pub fn new(budget: &Budget) -> Self {
        let terms = Terms::default();
        Self {
            terms,
            budget: budget.clone(),
            backend: Backend::chosen().unwrap_or_default(),
            proves_lemmas: false,
            proved: RefCell::default(),
            work: Cell::new(0),
            failures: Cell::new(0),
        }
    }

    pub fn for_checker(budget: &Budget) -> Self {
        Self { proves_lemmas: true, ..Self::new(budget) }
    }

    /// A process for a question that needs another logic than the thread's.
    pub fn own_process(&self) -> Result<Process, Halt> {
        self.count_question()?;
        Process::start(self.backend, &self.budget)
    }

    /// Lowers expressions over these parts of a state into its terms.
    pub fn lowering<'a>(&'a self, parts: &'a dyn Environment) -> Lowering<'a> {
        Lowering::new(&self.terms, &self.budget, parts)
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
        self.budget.check()?;
        let mut process = PROCESS
            .take()
            .filter(|process| process.backend == self.backend)
            .map_or_else(|| Process::start(self.backend, &self.budget), Ok)?;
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
        let Script { logic, commands } = self.script(&[formula])?;
        let script = format!("(push 1){commands}{}{}", self.limits(effort), self.backend.check_sat(logic == "QF_BV"));
        let Some(answer) = self.check(process, &script)? else { return Ok(None) };
        let symbols = variables.iter().map(|variable| symbol(*variable)).collect::<Vec<_>>().join(" ");
        let values = if answer == "sat" { format!("(get-value ({symbols}))") } else { String::new() };
        let Some(values) = process.ask(&format!("{}{values}(pop 1)", self.limits(UNLIMITED)), &self.budget)? else {
            return Ok(None);
        };
        let model = || {
            let (sexps, mut parser) = (Sexps::parse(&values).ok()?, Parser::new(terms, Default::default()));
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
    pub fn check(&self, process: &mut Process, script: &str) -> Result<Option<String>, Halt> {
        if self.backend == Backend::Cvc5 {
            return process.ask(script, &self.budget);
        }
        let printed = process.ask(&format!("(get-info :rlimit){script}(get-info :rlimit)"), &self.budget)?;
        let lines: Vec<&str> = printed.iter().flat_map(|printed| printed.lines()).take(4).collect();
        let [before, answer, after] = lines[..] else { return Ok(None) };
        let steps = |line: &str| line.strip_prefix("(:rlimit ")?.strip_suffix(')')?.parse::<u64>().ok();
        let Some((before, after)) = steps(before).zip(steps(after)) else { return Ok(None) };
        // The answer stands even if it took the last of the fuel.
        _ = self.spend(after.saturating_sub(before));
        Ok(Some(answer.to_owned()))
    }

    pub(crate) fn script(&self, formulas: &[Term]) -> Result<Script, Stop> {
        self.budget.check()?;
        let (terms, mut script) = (&self.terms, String::new());
        let (mut bounded, mut has_integers, mut has_words) = (formulas.to_vec(), false, false);
        for (step, term) in terms.subterms(formulas).into_iter().enumerate() {
            self.budget.check_at(step)?;
            has_integers |= terms.sort(term) == Sort::Int;
            has_words |= matches!(terms.sort(term), Sort::Bits(_));
            match *terms.node(term) {
                Node::Variable(_) => _ = write!(script, "(declare-const {} {})", symbol(term), terms.sort(term)),
                Node::Apply(Op::If, _) if terms.bounds(term).is_some() => bounded.push(term),
                _ => {}
            }
        }
        // Without the bounds of conditionals, the solver would try both sides of each to bound their sum.
        let assertion = terms.printed_within(&bounded, &self.budget, |texts| {
            let lemmas = bounded.iter().zip(texts).filter_map(|(term, text)| {
                let (low, high) = terms.bounds(*term)?;
                let [low, high] = [low, high].map(|bound| terms.printed(&[terms.integer(bound)], true, |t| t.concat()));
                Some(format!("(<= {low} {text} {high})"))
            });
            let parts: Vec<String> = texts[..formulas.len()].iter().cloned().chain(lemmas).collect();
            // The standard's `and` takes at least two operands.
            if let [only] = &parts[..] { only.clone() } else { format!("(and {})", parts.join(" ")) }
        })?;
        let logic = if has_words && !has_integers { "QF_BV" } else { "ALL" };
        Ok(Script { logic, commands: script + &format!("(assert {assertion})") })
    }

    /// The time limit is for the case that this process is killed and cannot kill its child.
    pub fn limits(&self, effort: u32) -> String {
        self.backend.limits(effort, self.budget.remaining().map(|left| left.saturating_add(Duration::from_secs(1))))
    }

    pub(crate) fn count_question(&self) -> Result<(), Stop> {
        self.spend(WORK_OF_ASKING)
    }

    fn spend(&self, steps: u64) -> Result<(), Stop> {
        self.work.update(|work| work.saturating_add(steps));
        self.budget.spend(steps)
    }

    fn count_failure(&self) -> Result<(), Halt> {
        self.failures.update(|failures| failures + 1);
        match self.failures.get() {
            ..MAX_FAILURES => Ok(()),
            _ => Err(Halt::Unsupported("the solver keeps crashing or reporting errors".into())),
        }
    }
}
