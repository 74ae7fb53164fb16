//! What `each_topology` asks of a frozen topology, and `temporal` of all runs: an LTL or CTL formula under quantifiers.

use std::collections::BTreeMap;

use super::{Network, Origin, State};
use crate::ltl::{Formula, Ltl};
use crate::{BinaryOp, Expr, ExprKind, Function, Halt, Type, Value};

/// How many operators a formula may have once its inner quantifiers are written out.
const MAX_OPERATORS: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Requirement {
    /// The quantifiers outside all temporal operators. Each of their instances is judged on all runs by itself.
    pub prefix: Vec<Binder>,
    pub body: Temporal<Expr>,
    /// Whether the body is in CTL, and not in LTL.
    pub is_branching: bool,
    /// A run does not count if from some point on one [task](super::Task) of these steps can always happen, and never
    /// does.
    pub fair: Vec<Origin>,
    /// What the user says of every reachable topology, to help a proof for all sizes. It is proved too.
    pub topology: Option<Expr>,
}

/// Binds the next [`ExprKind::Bound`], to the live members if its domain is a sort.
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: String,
    pub universal: bool,
    pub domain: Type,
}

/// The runs that a temporal operator speaks of. In LTL it is always [`Paths::All`], and means the one run in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    All,
    Some,
}

/// A state without a successor stands still for ever.
#[derive(Clone, Debug)]
pub enum Temporal<Atom> {
    Now(Atom),
    Not(Box<Self>),
    All(Vec<Self>),
    Next(Paths, Box<Self>),
    Until(Paths, Box<[Self; 2]>),
    Quantified(Binder, Box<Self>),
}

/// The body of a [`Requirement`] for one value of each variable of the prefix. It has no quantifier left.
pub struct Instance {
    pub atoms: Vec<Expr>,
    pub formula: Temporal<usize>,
}

impl<Atom> Temporal<Atom> {
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::All(parts.into_iter().map(Self::negated).collect()).negated()
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Now(_) => &[],
            Self::Not(one) | Self::Next(_, one) | Self::Quantified(_, one) => std::slice::from_ref(one),
            Self::All(parts) => parts,
            Self::Until(_, pair) => &pair[..],
        }
    }

    /// How many operators and atoms it has.
    pub fn size(&self) -> usize {
        1 + self.operands().iter().map(Self::size).sum::<usize>()
    }

    /// Its atoms, and its binders.
    fn parts_mut<'a>(&'a mut self, atoms: &mut Vec<&'a mut Atom>, binders: &mut Vec<&'a mut Binder>) {
        let operands = match self {
            Self::Now(atom) => return atoms.push(atom),
            Self::Not(one) | Self::Next(_, one) => std::slice::from_mut(&mut **one),
            Self::Quantified(binder, body) => {
                binders.push(binder);
                std::slice::from_mut(&mut **body)
            }
            Self::All(parts) => parts,
            Self::Until(_, pair) => &mut pair[..],
        };
        operands.iter_mut().for_each(|operand| operand.parts_mut(atoms, binders));
    }

    pub(super) fn conditions_mut(&mut self) -> Vec<&mut Atom> {
        let mut atoms = Vec::new();
        self.parts_mut(&mut atoms, &mut Vec::new());
        atoms
    }
}

/// Whether a condition reads the quantified variable of this level.
pub(super) fn mentions(condition: &Expr, level: usize) -> bool {
    match condition.kind() {
        ExprKind::Bound(read) => *read == level,
        kind => kind.operands().into_iter().any(|operand| mentions(operand, level)),
    }
}

/// A condition with these values for the quantified variables around it.
pub(super) fn applied(condition: &Expr, arguments: &[Expr]) -> Expr {
    let parameters = arguments.iter().map(|value| value.ty().clone()).collect();
    let function = Function::new(String::new(), parameters, condition.clone());
    Expr::new(ExprKind::Call { part: 0, function, arguments: arguments.to_vec() }, Type::Bool, condition.span())
}

impl Temporal<Expr> {
    /// Whether it reads the quantified variable of this level.
    pub fn mentions(&self, level: usize) -> bool {
        match self {
            Self::Now(condition) => mentions(condition, level),
            _ => self.operands().iter().any(|operand| operand.mentions(level)),
        }
    }
}

impl Temporal<usize> {
    /// The formula in a table, read as LTL.
    pub fn linear(&self, ltl: &mut Ltl) -> Formula {
        let operands: Vec<Formula> = self.operands().iter().map(|operand| operand.linear(ltl)).collect();
        match self {
            Self::Now(atom) => ltl.atom(*atom),
            Self::Not(_) => !operands[0],
            Self::All(_) => operands.into_iter().fold(Formula::TRUE, |all, part| ltl.and(all, part)),
            Self::Next(..) => ltl.next(operands[0]),
            Self::Until(..) => ltl.until(operands[0], operands[1]),
            Self::Quantified(..) => unreachable!("an instance has no quantifier"),
        }
    }
}

impl Requirement {
    pub(super) fn binders_mut(&mut self) -> Vec<&mut Binder> {
        let mut binders: Vec<&mut Binder> = self.prefix.iter_mut().collect();
        self.body.parts_mut(&mut Vec::new(), &mut binders);
        binders
    }

    /// The body with these values for the prefix, in a sized network.
    pub fn instance(&self, network: &Network, values: &[Value]) -> Result<Instance, Halt> {
        let constant =
            |(binder, value): (&Binder, &Value)| Expr::constant(value.clone(), binder.domain.clone(), network.span);
        let bound = self.prefix.iter().zip(values).map(constant).collect();
        let mut writer = Writer { network, bound, atoms: Vec::new(), operators: 0 };
        Ok(Instance { formula: writer.formula(&self.body)?, atoms: writer.atoms })
    }

    /// Each list of values for the prefix, with those of these states in which all are live.
    pub fn cases(&self, network: &Network, states: &[State]) -> BTreeMap<Vec<Value>, Vec<u32>> {
        let mut cases = BTreeMap::<_, Vec<u32>>::new();
        for (number, state) in (0..).zip(states) {
            let Ok(_) = self.holds(network, state, &mut Vec::new(), &mut |values| {
                cases.entry(values.to_vec()).or_default().push(number);
                Ok::<_, std::convert::Infallible>(true)
            });
        }
        cases
    }

    /// Whether the prefix is true on a topology, given whether the body is for the values of its variables.
    pub fn holds<E>(
        &self,
        network: &Network,
        topology: &[Value],
        values: &mut Vec<Value>,
        body: &mut dyn FnMut(&[Value]) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let Some(Binder { universal, domain, .. }) = self.prefix.get(values.len()) else { return body(values) };
        let range: Vec<Value> = match network.sort_of(domain) {
            Some(sort) => network.members(topology, sort).map(Value::int).collect(),
            None => domain.values().into_iter().flatten().collect(),
        };
        for value in range {
            values.push(value);
            let truth = self.holds(network, topology, values, body)?;
            values.pop();
            if truth != *universal {
                return Ok(truth);
            }
        }
        Ok(*universal)
    }
}

struct Writer<'a> {
    network: &'a Network,
    /// The values of the quantified variables around the place being read.
    bound: Vec<Expr>,
    atoms: Vec<Expr>,
    operators: usize,
}

impl Writer<'_> {
    fn atom(&mut self, condition: Expr) -> Temporal<usize> {
        self.atoms.push(condition);
        Temporal::Now(self.atoms.len() - 1)
    }

    fn formula(&mut self, formula: &Temporal<Expr>) -> Result<Temporal<usize>, Halt> {
        self.operators += 1;
        if self.operators > MAX_OPERATORS {
            return Err(Halt::Unsupported(format!("written out, the formula has more than {MAX_OPERATORS} parts")));
        }
        Ok(match formula {
            Temporal::Now(body) => {
                // The variables of a member that is not live are not there to be read.
                let read = self.bound.iter().enumerate().filter(|(level, _)| mentions(body, *level));
                let live: Vec<Expr> = read.map(|(_, value)| self.network.is_live(value)).collect();
                let live = Expr::join(BinaryOp::And, &live, body.span());
                self.atom(live.relate(BinaryOp::And, &applied(body, &self.bound)))
            }
            Temporal::Not(inner) => self.formula(inner)?.negated(),
            Temporal::All(parts) => Temporal::All(parts.iter().map(|it| self.formula(it)).collect::<Result<_, _>>()?),
            Temporal::Next(paths, inner) => Temporal::Next(*paths, self.formula(inner)?.into()),
            Temporal::Until(paths, pair) => {
                Temporal::Until(*paths, [self.formula(&pair[0])?, self.formula(&pair[1])?].into())
            }
            Temporal::Quantified(Binder { universal, domain, .. }, body) => {
                // Some live member makes the body false, or for `exists` true.
                let mut cases = Vec::new();
                for value in domain.values().into_iter().flatten() {
                    let value = Expr::constant(value, domain.clone(), self.network.span);
                    let is_live = self.atom(self.network.is_live(&value));
                    self.bound.push(value);
                    let body = self.formula(body)?;
                    self.bound.pop();
                    cases.push(Temporal::All(vec![is_live, if *universal { body.negated() } else { body }]));
                }
                if *universal { Temporal::any(cases).negated() } else { Temporal::any(cases) }
            }
        })
    }
}
