//! The one question to which every formula comes down: are there runs for its first block of quantifiers, read as
//! `exists`, that make the rest true? The blocks after the first alternate.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_model::ltl::{Formula, Ltl, Operator};
use twinproof_model::{BinaryOp, Expr, ExprKind, System, TraceFormula, Type, UnaryOp};

use crate::compile::{self, Feature};
use crate::layout::{Bits, Field, Layout, Tie};
use crate::machine::{Cone, Outline};
use crate::process::Process;
use crate::reading::{Read, Reader};
use crate::tableau::conjuncts;
use crate::view::{Looks, View};

/// A definition that reads more bits than this gets a bit of the state, so that comparing two costs little.
const MAX_INLINED_BITS: usize = 16;

/// What one run of the formula ranges over. It must have a run, and no fault.
#[derive(Clone, Copy)]
pub struct Domain<'a> {
    /// Without one, its states are listed.
    pub outline: Option<&'a Outline<'a>>,
    /// A run may be cut or hang.
    pub may_stop: bool,
    /// See [`crate::Whole::is_restricted`].
    pub is_restricted: bool,
}

/// What one run of the formula needs of its system.
pub enum Copy<'a> {
    Machine(Cone<'a>),
    Listed(View),
}

pub struct Query<'a> {
    pub formula: &'a TraceFormula,
    pub blocks: Vec<Range<usize>>,
    /// Runs may stop, and the body must fail within their length.
    pub is_finite: bool,
    /// The body, with its atoms taken apart, is the conjunction of what restricts the runs of the first block and the
    /// rest.
    pub ltl: Ltl,
    pub own: Formula,
    pub rest: Formula,
    atoms: Vec<&'a Expr>,
    /// For each formula, the runs that it reads as a mask, and whether it is temporal.
    facts: Vec<(u32, bool)>,
    pub copies: Vec<Copy<'a>>,
    /// For each run, whether every path of it goes on to a run.
    pub is_lasting: Vec<bool>,
    /// The pairs of fields that a model or the formula compares, each field by its run and its number.
    pub compared: Vec<[(usize, usize); 2]>,
    /// The first field of each feature, in the run that its part belongs to.
    places: FxHashMap<(usize, Feature), usize>,
    layout: Layout,
}

/// A query in the variables of one manager.
pub struct Encoded {
    pub bits: Vec<Bits>,
    pub runs: Vec<Process>,
    pub atoms: Vec<Bdd>,
}

impl Copy<'_> {
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Machine(cone) => &cone.fields,
            Self::Listed(view) => &view.fields,
        }
    }
}

/// The systems of a formula, each once, and for each run the position of its own.
pub fn distinct_systems(formula: &TraceFormula) -> (Vec<&System>, Vec<usize>) {
    let (mut systems, mut positions) = (Vec::<&System>::new(), Vec::new());
    for run in &formula.prefix {
        let known = systems.iter().position(|known| known.is(&run.system));
        positions.push(known.unwrap_or(systems.len()));
        systems.extend(known.is_none().then_some(&run.system));
    }
    (systems, positions)
}

/// The body over the smallest atoms, so that each piece can go to the runs that it is about.
fn take_apart(formula: &TraceFormula) -> (Ltl, Formula, Vec<&Expr>) {
    fn split<'a>(expr: &'a Expr, ltl: &mut Ltl, atoms: &mut Vec<&'a Expr>) -> Formula {
        match expr.kind() {
            ExprKind::Unary(UnaryOp::Not, a) => !split(a, ltl, atoms),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), a, b) => {
                let (a, b) = (split(a, ltl, atoms), split(b, ltl, atoms));
                if *op == BinaryOp::And { ltl.and(a, b) } else { ltl.or(if *op == BinaryOp::Or { a } else { !a }, b) }
            }
            _ => {
                atoms.push(expr);
                ltl.atom(atoms.len() - 1)
            }
        }
    }
    let (mut ltl, mut atoms, mut new) = (Ltl::default(), Vec::new(), FxHashMap::default());
    let pieces: Vec<Formula> = formula.atoms.iter().map(|atom| split(atom, &mut ltl, &mut atoms)).collect();
    for old in formula.ltl.subformulas(formula.body) {
        let made = match formula.ltl.operator(old) {
            Operator::Atom(atom, is_true) => {
                if is_true {
                    pieces[atom]
                } else {
                    !pieces[atom]
                }
            }
            Operator::Truth(truth) => ltl.make(Operator::Truth(truth)),
            Operator::And(a, b) => ltl.and(new[&a], new[&b]),
            Operator::Or(a, b) => ltl.or(new[&a], new[&b]),
            Operator::Next(a) => ltl.next(new[&a]),
            Operator::Until(a, b) => ltl.until(new[&a], new[&b]),
            Operator::Release(a, b) => ltl.release(new[&a], new[&b]),
        };
        new.insert(old, made);
    }
    (ltl, new[&formula.body], atoms)
}

impl<'a> Query<'a> {
    /// The first block has the leading `exists` of the formula, so it is empty if that starts with `forall`.
    /// `view` is asked for each run whose states are listed.
    pub fn new<E>(
        formula: &'a TraceFormula,
        domains: &[Domain<'a>],
        mut view: impl FnMut(usize, &Looks) -> Result<View, E>,
    ) -> Result<Self, E> {
        let (prefix, (ltl, body, atoms)) = (&formula.prefix, take_apart(formula));
        let mut ends: Vec<usize> = vec![0];
        ends.extend((0..prefix.len()).filter(|run| prefix[*run].universal != (*run > 0 && prefix[run - 1].universal)));
        ends.push(prefix.len());
        let blocks = ends.windows(2).map(|pair| pair[0]..pair[1]).collect();

        let is_wide = |part: usize, body: &Expr| {
            let Some(outline) = domains[formula.run_of(part).0].outline else { return false };
            let width = |id: usize| Field::new(String::new(), &outline.program.variables[id].ty).width();
            *body.ty() == Type::Bool
                && outline.read_by(body).into_iter().map(width).sum::<usize>() > MAX_INLINED_BITS
                && !body.can_fail()
        };
        let mut reader = Reader::default();
        let reads: Vec<Read> = atoms.iter().map(|atom| reader.read(atom, &is_wide)).collect();
        let all: Read = reads.iter().flatten().cloned().collect();
        let (mut copies, mut places) = (Vec::new(), FxHashMap::default());
        for (run, domain) in domains.iter().enumerate() {
            let own =
                all.iter().filter(|(part, _)| formula.run_of(*part).0 == run).map(|key| (key, reader.sources[key]));
            copies.push(match domain.outline {
                Some(outline) => {
                    let (mut variables, mut calls) = (Vec::new(), Vec::new());
                    for (key, expr) in own {
                        places.insert(
                            key.clone(),
                            match key.1 {
                                Feature::Variable(id) => *variables.push_mut(id),
                                Feature::Final => continue,
                                _ => outline.program.state_variables().len() + calls.len(),
                            },
                        );
                        calls.extend(matches!(key.1, Feature::Definition(_)).then_some(expr));
                    }
                    Copy::Machine(Cone::new(outline, variables, &calls))
                }
                None => {
                    let (mut features, mut field) = (Vec::new(), 0);
                    for (key, expr) in own {
                        places.insert(key.clone(), field);
                        field += expr.ty().scalar_count();
                        features.push((formula.run_of(key.0).1, &key.1, expr.ty()));
                    }
                    Copy::Listed(view(run, &Looks::new(&prefix[run].system, &features))?)
                }
            });
        }

        let tie = |read: &Read, is_arithmetic| {
            let fields = read.iter().filter_map(|key| Some((formula.run_of(key.0).0, *places.get(key)?)));
            Tie { fields: fields.collect(), is_arithmetic }
        };
        let mut ties: Vec<Tie> = reads
            .iter()
            .map(|read| tie(read, false))
            .chain(reader.comparisons.iter().map(|read| tie(read, true)))
            .collect();
        for (run, copy) in copies.iter().enumerate() {
            ties.extend(if let Copy::Machine(cone) = copy { cone.ties(run) } else { Vec::new() });
        }
        let layout = Layout::new(&copies.iter().map(Copy::fields).collect::<Vec<_>>(), &ties);
        let compared =
            ties.iter().filter(|tie| tie.is_arithmetic).filter_map(|tie| tie.fields[..].try_into().ok()).collect();

        let is_finite = domains.iter().any(|domain| domain.may_stop);
        let is_lasting = domains.iter().map(|domain| !domain.may_stop && !domain.is_restricted).collect();
        let masks = reads.iter().map(|read| read.iter().fold(0, |mask, key| mask | 1 << formula.run_of(key.0).0));
        let (own, rest, facts) = (Formula::TRUE, body, Vec::new());
        let mut query = Self {
            formula,
            blocks,
            is_finite,
            ltl,
            own,
            rest,
            atoms,
            facts,
            copies,
            is_lasting,
            compared,
            places,
            layout,
        };
        query.divide(&masks.collect::<Vec<_>>());
        Ok(query)
    }

    /// Moves what it can from the rest to the first block, given the runs that each atom reads.
    fn divide(&mut self, masks: &[u32]) {
        self.find_facts(masks);
        let is_own = |piece: &Formula| self.blocks.len() == 1 || (!self.is_finite && self.is_outermost(*piece));
        let (own, rest): (Vec<_>, Vec<_>) = conjuncts(&self.ltl, self.rest).into_iter().partition(is_own);
        (self.own, self.rest) = (self.ltl.all(&own), self.ltl.all(&rest));
        self.find_facts(masks);
    }

    fn find_facts(&mut self, masks: &[u32]) {
        for operator in self.ltl.formulas().skip(self.facts.len()).map(|formula| self.ltl.operator(formula)) {
            let own = match operator {
                Operator::Atom(atom, _) => (masks[atom], false),
                _ => (0, operator.is_temporal()),
            };
            let operands = operator.operands().map(|operand| self.facts[operand.index()]);
            self.facts.push(operands.fold(own, |a, b| (a.0 | b.0, a.1 | b.1)));
        }
    }

    /// Whether a formula reads only runs of the first block.
    pub fn is_outermost(&self, formula: Formula) -> bool {
        u64::from(self.facts[formula.index()].0) >> self.blocks[0].end == 0
    }

    pub fn is_temporal(&self, formula: Formula) -> bool {
        self.facts[formula.index()].1
    }

    /// The bits of each parameter of the first block.
    pub fn parameters<'b>(&self, bits: &'b [Bits]) -> Vec<&'b [Var]> {
        let cones = self.copies[self.blocks[0].clone()].iter().zip(bits).filter_map(|(copy, bits)| match copy {
            Copy::Machine(cone) => Some((cone, bits)),
            Copy::Listed(_) => None,
        });
        cones.flat_map(|(cone, bits)| cone.parameters().map(|id| &bits.0[id][..])).collect()
    }

    /// Each atom of the formula that can be a fault, and where it is one.
    pub fn faults(&self, manager: &Manager, bits: &[Bits]) -> Vec<(&'a Expr, Bdd)> {
        let risky: Vec<&Expr> = self.formula.atoms.iter().filter(|atom| atom.can_fail()).collect();
        risky
            .iter()
            .copied()
            .zip(self.conditions(manager, bits, &risky))
            .map(|(atom, (_, fault))| (atom, fault))
            .collect()
    }

    /// Where each condition holds, and where it is a fault.
    fn conditions(&self, manager: &Manager, bits: &[Bits], conditions: &[&Expr]) -> Vec<(Bdd, Bdd)> {
        let features = |part: usize, feature: &Feature, scalar: usize| {
            let (run, field) = (self.formula.run_of(part).0, self.places.get(&(part, feature.clone()))? + scalar);
            Some((bits[run].number(manager, self.copies[run].fields(), field, 0), &self.copies[run].fields()[field]))
        };
        compile::conditions(manager, &features, conditions.iter().copied())
    }

    pub fn encode(&self, manager: &Manager) -> Encoded {
        let bits = self.layout.allocate(manager);
        let runs = self.copies.iter().zip(&bits).map(|(copy, bits)| match copy {
            Copy::Machine(cone) => cone.process(manager, bits).0,
            Copy::Listed(view) => view.process(manager, bits),
        });
        let runs = runs.collect();
        let atoms = self.conditions(manager, &bits, &self.atoms).into_iter().map(|(holds, _)| holds).collect();
        Encoded { bits, runs, atoms }
    }
}
