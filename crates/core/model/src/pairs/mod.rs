//! Two runs of a program that differ in a secret: the pairs that `constant_time` and `noninterference` speak of.
//!
//! - A variable without a first value starts alike in both runs, unless it is secret. First values are computed in each.
//! - A free choice gives the same in both the n-th time that it is made, unless a secret is assigned from it.
//! - `declassify e` drops the pairs in which `e` differs the n-th time that they get there.

mod constant_time;
mod noninterference;
mod sites;
mod ties;

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;
use twinproof_source::{Diagnostic, Span};

pub use self::constant_time::ConstantTime;
pub use self::noninterference::{Alignment, Noninterference, Verdicts};
pub use self::sites::{Site, SiteKind};
use crate::program::{Instruction, Location};
use crate::splice::{ONWARDS, Splice};
use crate::{Expr, Program, System, VarId};

#[derive(Clone, Debug)]
pub struct Pairs {
    /// It is a program with statements.
    pub system: System,
    pub secret: Vec<VarId>,
    /// Both runs start with the same values of these.
    pub public_at_start: Vec<Expr>,
    /// Where the secrets are listed.
    pub span: Span,
}

impl Pairs {
    /// Each of `declassified` is a variable with one assignment, after which it is public.
    pub fn new(
        system: &System,
        secret: Vec<VarId>,
        declassified: &[Expr],
        public_at_start: Vec<Expr>,
        span: Span,
    ) -> Self {
        let mut pairs = Self { system: system.clone(), secret, public_at_start, span };
        let program = pairs.program();
        let expand = |location: Location, mut old: Instruction| {
            let target = old.target().filter(|_| location > program.start()).cloned();
            let Some((target, whole)) = target.and_then(|it| {
                declassified.iter().find(|known| known.reads_any(&[it.variable])).map(|whole| (it, whole))
            }) else {
                return vec![old];
            };
            // The other elements of an array may hold first values, which stay as secret as they were.
            let is_found_again = !target.indices.iter().any(|index| index.reads_any(&[target.variable]));
            let indices = if is_found_again { &target.indices[..] } else { &[] };
            let value = crate::network::indexed(whole.clone(), indices, whole.span());
            let next = std::mem::replace(old.successors_mut()[0], ONWARDS);
            vec![old, Instruction::Declassify { value, next }]
        };
        if !declassified.is_empty() {
            pairs.system = system.with_program(Splice::new(program, span).finish(program.events.clone(), expand).0);
        }
        pairs
    }

    pub fn program(&self) -> &Arc<Program> {
        let crate::SystemKind::Program(program) = self.system.kind() else { unreachable!("it is a program") };
        program
    }

    /// The choices that each run makes for itself: a search backwards along the values that secrets are assigned from.
    pub fn own_choices(&self) -> FixedBitSet {
        let program = self.program();
        let mut own = FixedBitSet::with_capacity(program.instructions.len());
        let assignments = (0..program.instructions.len()).filter(|at| program.assigns_any(*at, &self.secret));
        let (mut sources, mut wanted) = (Vec::from_iter(assignments), Vec::<(Location, VarId)>::new());
        let (start, predecessors, mut seen) = (program.start(), program.predecessors(), FxHashSet::default());
        let chooses_later = program.instructions[start..].iter().any(|it| matches!(it, Instruction::Havoc { .. }));
        loop {
            while let Some(at) = sources.pop() {
                match &program.instructions[at] {
                    // What picks the element to change is no part of its value, as in `s[i] = s[i] + 1`.
                    Instruction::Assign { target, value, .. } if chooses_later => {
                        let is_index = |read: &VarId| target.indices.iter().any(|index| index.reads_any(&[*read]));
                        let reads_in_place = value.reads_any(&[target.variable]);
                        let reads = value.variables().into_iter().filter(|read| !(reads_in_place && is_index(read)));
                        wanted.extend(reads.map(|read| (at, read)));
                    }
                    Instruction::Call { arguments, .. } => {
                        wanted.extend(arguments.iter().flat_map(Expr::variables).map(|read| (at, read)));
                    }
                    Instruction::Havoc { .. } => own.insert(at),
                    _ => {}
                }
            }
            let Some((at, variable)) = wanted.pop() else { return own };
            for &before in predecessors[at].iter().filter(|it| **it > start && seen.insert((**it, variable))) {
                let target = program.instructions[before].target().filter(|target| target.variable == variable);
                sources.extend(target.map(|_| before));
                wanted.extend(target.is_none_or(|target| !target.indices.is_empty()).then_some((before, variable)));
            }
        }
    }

    /// For each secret of which the text does not show that it can differ, the claim that it never does. The secret is
    /// looked at after the start and after each of its assignments, and the restrictions right behind those. One
    /// that may be replaced unread is looked at wherever it is read.
    pub fn doubts(&self) -> Vec<(VarId, Noninterference)> {
        let program = self.program();
        let is_restriction = |at: &Location| {
            matches!(program.instructions[*at], Instruction::Declassify { .. }) || program.instructions[*at].may_cut()
        };
        let restrictions = |from: Location| {
            let following =
                std::iter::successors(Some(from), |at| program.instructions[*at].successors().first().copied());
            following.skip(1).take_while(move |at| *at > from && is_restriction(at))
        };
        let start = program.start();
        let early = (0..start).filter(is_restriction).chain(restrictions(start));
        let early = early.flat_map(|at| program.instructions[at].expressions()).chain(&self.public_at_start);
        let early: Vec<&Expr> = early.collect();
        let drawn = program.influence(&[], self.own_choices().ones().filter(|at| *at > start));
        let is_replaced =
            |id: &VarId| !program.has_first_value(*id) && !drawn.reaches(*id) && program.may_replace_unread(*id);
        let starts_free = |id: &VarId| !program.has_first_value(*id) && !is_replaced(id);
        let free: Vec<VarId> = self.secret.iter().copied().filter(starts_free).collect();
        let derived = program.influence(&free, []);
        // One secret is enough to notice restrictions that no run meets.
        let is_in_doubt = |id: &&VarId| match starts_free(id) {
            true => {
                let tied = dependents(program, &[**id], start);
                early.iter().any(|it| it.reads_any(&tied) || Some(*id) == free.first())
            }
            false => !derived.reaches(**id),
        };
        let never_differs = |id: &VarId| {
            let sources = program.assignments(*id).chain([start]);
            let is_replaced = is_replaced(id);
            let last: Vec<Location> = sources.map(|at| restrictions(at).last().unwrap_or(at)).collect();
            let expand = |location, mut old: Instruction| match old {
                Instruction::Observe { next } => {
                    vec![Instruction::Assume { condition: Expr::truth(true, self.span), next }]
                }
                _ if is_replaced && location > start && old.reads(*id) => {
                    vec![Instruction::Observe { next: ONWARDS }, old]
                }
                _ if !is_replaced && last.contains(&location) => {
                    let next = std::mem::replace(old.successors_mut()[0], ONWARDS);
                    vec![old, Instruction::Observe { next }]
                }
                _ => vec![old],
            };
            let watched = Splice::new(program, self.span).finish(program.events.clone(), expand).0;
            let pairs = Pairs { system: self.system.with_program(watched), ..self.clone() };
            (*id, Noninterference { pairs, visible: vec![program.read(*id, self.span)] })
        };
        self.secret.iter().filter(is_in_doubt).map(never_differs).collect()
    }

    /// The error for one of [`Self::doubts`] that holds.
    pub fn cannot_differ(&self, secret: VarId) -> Diagnostic {
        let secret = &self.program().variables[secret];
        Diagnostic::new(self.span, format!("`{}` cannot differ between two runs, so this could not fail", secret.name))
            .label(secret.span, "its first value, an `assume` or what is declassified settles it")
            .help("let it start with any value, and list among the secrets each variable that is tied to it")
    }
}

/// These variables, and all that are computed from them before a place.
fn dependents(program: &Program, variables: &[VarId], end: Location) -> Vec<VarId> {
    let mut users = vec![Vec::new(); program.variables.len()];
    for instruction in &program.instructions[..end] {
        if let Instruction::Assign { target, value, .. } = instruction {
            value.for_each_variable(&mut |_, read| users[read].push(target.variable));
        }
    }
    let (mut found, mut next) = (crate::Numbered::from_iter(variables.iter().copied()), 0);
    while let Some(&variable) = found.get_index(next) {
        found.extend(&users[variable]);
        next += 1;
    }
    found.into_iter().collect()
}
