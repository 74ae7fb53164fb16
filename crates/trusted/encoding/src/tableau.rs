//! LTL as a process: a bit for each temporal subformula, set while it is obligationd for the next position.
//!
//! It is the tableau of Clarke, Grumberg and Hamaguchi with implications for equivalences, which negation normal form
//! allows. So a run obligations nothing that it need not, and one without obligations has accepted.

use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Manager, Var};
use twinproof_model::ltl::{Formula, Ltl, Operator};

use crate::process::Process;

/// May give the truth of a subformula at a position, so that it needs no obligations.
pub type Prophecy<'a> = dyn FnMut(Formula) -> Option<Bdd> + 'a;

pub struct Tableau<'a> {
    ltl: &'a Ltl,
    atoms: &'a [Bdd],
    /// Where a formula holds if the obligations are kept, and whether it can make one that must be kept in the end.
    claims: FxHashMap<Formula, (Bdd, bool)>,
    /// By operator and operands, so that equal ones share a bit.
    obligations: FxHashMap<(u8, Vec<Bdd>), Bdd>,
    vars: Vec<Var>,
    initial: Bdd,
    steps: Vec<Bdd>,
    justice: Vec<Bdd>,
    has_invariant: bool,
    /// Words may end.
    is_finite: bool,
    /// No `until` is inside a `release`, so an accepting run need put off only finitely many.
    pub settles: bool,
}

/// The operands of the outermost conjunctions.
pub fn conjuncts(ltl: &Ltl, formula: Formula) -> Vec<Formula> {
    let (mut pending, mut found) = (vec![formula], twinproof_model::Numbered::default());
    while let Some(formula) = pending.pop() {
        if let (true, Operator::And(a, b)) = (found.insert(formula), ltl.operator(formula)) {
            pending.extend([b, a]);
        }
    }
    found.into_iter().filter(|formula| !matches!(ltl.operator(*formula), Operator::And(..))).collect()
}

impl<'a> Tableau<'a> {
    /// It is only used beside a process that starts in `initial`, and knowing that keeps its own start small.
    pub fn new(ltl: &'a Ltl, atoms: &'a [Bdd], initial: Bdd, is_finite: bool) -> Self {
        let (claims, obligations, vars, steps, justice) = Default::default();
        Self {
            ltl,
            atoms,
            claims,
            obligations,
            vars,
            initial,
            steps,
            justice,
            has_invariant: false,
            is_finite,
            settles: true,
        }
    }

    fn manager(&self) -> &Manager {
        self.initial.manager()
    }

    /// Makes a formula hold at the start. What must always hold needs no bit, and stays in pieces. That goes for
    /// one with `next` too, if a step `may_remember` what it reads of the position before.
    pub fn require(&mut self, formula: Formula, may_remember: &dyn Fn(Var) -> bool, prophecy: &mut Prophecy) {
        for conjunct in conjuncts(self.ltl, formula) {
            let Operator::Release(Formula::FALSE, invariant) = self.ltl.operator(conjunct) else {
                let (claim, _) = self.claim(conjunct, prophecy);
                self.initial &= claim;
                continue;
            };
            for piece in conjuncts(self.ltl, invariant) {
                self.has_invariant = true;
                let is_own = |step: &Bdd| step.support().into_iter().all(|var| var % 2 == 1 || may_remember(var));
                if let Some(step) = self.as_step(piece).filter(|step| !self.is_finite && is_own(step)) {
                    self.steps.push(step);
                    continue;
                }
                let (claim, is_urgent) = self.claim(piece, prophecy);
                self.steps.push(claim.renamed());
                self.initial &= claim;
                self.settles &= !is_urgent;
            }
        }
    }

    /// A formula as a condition on one step, if it looks no further ahead.
    fn as_step(&self, formula: Formula) -> Option<Bdd> {
        // For each subformula, its condition and whether that reads the next position.
        let mut known: FxHashMap<Formula, (Bdd, bool)> = FxHashMap::default();
        for part in self.ltl.subformulas(formula) {
            let found = match self.ltl.operator(part) {
                Operator::Truth(truth) => (self.manager().constant(truth), false),
                Operator::Atom(atom, is_true) => {
                    (if is_true { self.atoms[atom].clone() } else { !&self.atoms[atom] }, false)
                }
                Operator::And(a, b) => (&known[&a].0 & &known[&b].0, known[&a].1 || known[&b].1),
                Operator::Or(a, b) => (&known[&a].0 | &known[&b].0, known[&a].1 || known[&b].1),
                Operator::Next(a) if !known[&a].1 => (known[&a].0.renamed(), true),
                _ => return None,
            };
            known.insert(part, found);
        }
        known.remove(&formula).filter(|(_, looks_ahead)| *looks_ahead).map(|(step, _)| step)
    }

    /// Where a formula is sure to hold. Some run makes that exact for all formulas at all positions.
    pub fn vouches(&mut self, formula: Formula) -> Bdd {
        self.claim(formula, &mut |_| None).0
    }

    fn claim(&mut self, formula: Formula, prophecy: &mut Prophecy) -> (Bdd, bool) {
        if let Some(known) = self.claims.get(&formula).cloned().or_else(|| Some((prophecy(formula)?, false))) {
            return known;
        }
        let operator = self.ltl.operator(formula);
        let (operands, urgent): (Vec<Bdd>, Vec<bool>) =
            operator.operands().map(|operand| self.claim(operand, prophecy)).unzip();
        let is_urgent = urgent.contains(&true) || matches!(operator, Operator::Until(..));
        self.settles &= !(is_urgent && matches!(operator, Operator::Release(..)));
        let claim = match operator {
            Operator::Truth(truth) => self.manager().constant(truth),
            Operator::Atom(atom, true) => self.atoms[atom].clone(),
            Operator::Atom(atom, false) => !&self.atoms[atom],
            Operator::And(..) => &operands[0] & &operands[1],
            Operator::Or(..) => &operands[0] | &operands[1],
            Operator::Next(_) => self.obligation(operator, 0, operands),
            Operator::Until(..) => self.obligation(operator, 1, operands),
            Operator::Release(..) => self.obligation(operator, 2, operands),
        };
        self.claims.insert(formula, (claim.clone(), is_urgent));
        (claim, is_urgent)
    }

    fn obligation(&mut self, operator: Operator, tag: u8, operands: Vec<Bdd>) -> Bdd {
        let key = (tag, operands);
        if let Some(claim) = self.obligations.get(&key) {
            return claim.clone();
        }
        let operands = &key.1;
        let is_local = matches!(operator, Operator::Next(_));
        let var = self.manager().add_pair_below(&if is_local { operands[0].support() } else { Vec::new() });
        let bit = self.manager().var(var);
        let claim = match operator {
            Operator::Until(..) => &operands[1] | (&operands[0] & &bit),
            Operator::Release(..) => &operands[1] & (&operands[0] | &bit),
            _ => bit.clone(),
        };
        let due = if let Operator::Next(_) = operator { &operands[0] } else { &claim };
        self.steps.push(!&bit | due.renamed());
        self.justice.extend(matches!(operator, Operator::Until(..)).then(|| !bit));
        self.vars.push(var);
        self.obligations.insert(key, claim.clone());
        claim
    }

    /// The process, and its states that ask nothing more of the word.
    pub fn finish(self) -> (Process, Bdd) {
        let manager = self.manager().clone();
        let is_content = manager.rows(&self.vars, &mut [()], |_, _| false) & manager.constant(!self.has_invariant);
        (Process::new(self.vars, self.initial, self.steps, self.justice), is_content)
    }
}
