//! Terms in SMT-LIB. Shared terms are named by `let`, so the text is no larger than the table.

use std::fmt::{self, Write};

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};

use crate::WORD_OPS;
use crate::{Node, Op, Sort, Term, Terms};

/// How deep terms nest before `let` takes over.
const MAX_INLINE_DEPTH: usize = 12;

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Sort::Bool => write!(f, "Bool"),
            Sort::Int => write!(f, "Int"),
            Sort::Bits(width) => write!(f, "(_ BitVec {width})"),
            Sort::Memory(_) => write!(f, "(Array Int {})", self.element()),
        }
    }
}

/// What the solver knows a variable as.
pub fn symbol(variable: Term) -> String {
    format!("v{}", variable.0)
}

fn numeral(value: &BigInt) -> String {
    if value.is_negative() { format!("(- {})", -value) } else { value.to_string() }
}

impl Terms {
    /// For [`Self::parse`], with the variables under their names, which must be SMT-LIB symbols.
    pub fn text(&self, roots: &[Term]) -> String {
        self.printed(roots, false, |roots| format!("({})", roots.join(" ")))
    }

    /// For the solver. `whole` joins the texts of the roots.
    pub fn printed(&self, roots: &[Term], for_solver: bool, whole: impl Fn(&[String]) -> String) -> String {
        self.printed_while(roots, for_solver, whole, |_| Ok(())).expect("nothing stops it")
    }

    /// The same for a question, which can have millions of terms.
    pub fn printed_within(
        &self,
        roots: &[Term],
        budget: &Budget,
        whole: impl Fn(&[String]) -> String,
    ) -> Result<String, Stop> {
        self.printed_while(roots, true, whole, |step| budget.check_at(step))
    }

    fn printed_while(
        &self,
        roots: &[Term],
        for_solver: bool,
        whole: impl Fn(&[String]) -> String,
        may_go_on: impl Fn(usize) -> Result<(), Stop>,
    ) -> Result<String, Stop> {
        let (all, mut uses) = (self.subterms(roots), FxHashMap::<Term, usize>::default());
        for (step, term) in all.iter().enumerate() {
            may_go_on(step)?;
            // The text of a division names its divisor twice.
            let repeats = 1 + usize::from(matches!(*self.node(*term), Node::Apply(Op::Divide | Op::Modulo, _)));
            self.node(*term).operands().into_iter().for_each(|operand| *uses.entry(operand).or_default() += repeats);
        }
        let (mut texts, mut text, mut lets) = (FxHashMap::<Term, (String, usize)>::default(), String::new(), 0);
        for (step, term) in all.into_iter().enumerate() {
            may_go_on(step)?;
            let node = self.node(term);
            let depth = node.operands().iter().map(|operand| texts[operand].1 + 1).max().unwrap_or(0);
            let own = match &*node {
                Node::Variable(_) if for_solver => symbol(term),
                _ => self.node_text(term, for_solver, &|operand| &texts[&operand].0),
            };
            if depth > MAX_INLINE_DEPTH || depth > 0 && uses.get(&term).is_some_and(|uses| *uses > 1) {
                _ = write!(text, "(let ((${lets} {own})) ");
                texts.insert(term, (format!("${lets}"), 0));
                lets += 1;
            } else {
                texts.insert(term, (own, depth));
            }
        }
        Ok(text + &whole(&roots.iter().map(|root| texts[root].0.clone()).collect::<Vec<_>>()) + &")".repeat(lets))
    }

    fn node_text<'a>(&self, term: Term, for_solver: bool, text: &dyn Fn(Term) -> &'a str) -> String {
        let node = self.node(term);
        let (op, operands) = match (&*node, self.sort(term)) {
            (Node::Constant(value), Sort::Bool) => return value.is_one().to_string(),
            (Node::Constant(value), Sort::Int) => return numeral(value),
            (Node::Constant(value), Sort::Bits(width)) => return format!("(_ bv{value} {width})"),
            (Node::Constant(_), Sort::Memory(_)) => unreachable!("a known memory is a table"),
            (Node::Variable(name), _) => return name.clone(),
            (Node::Sum(sum), _) => {
                let multiple = |(part, times): &(Term, BigInt)| match times.is_one() {
                    true => text(*part).to_owned(),
                    false => format!("(* {} {})", numeral(times), text(*part)),
                };
                let constant = (!sum.constant.is_zero()).then(|| numeral(&sum.constant));
                let mut parts: Vec<String> = sum.parts.iter().map(multiple).chain(constant).collect();
                return if parts.len() == 1 { parts.remove(0) } else { format!("(+ {})", parts.join(" ")) };
            }
            (Node::Apply(op, operands), _) => (*op, operands),
        };
        let all = operands.iter().map(|operand| text(*operand)).collect::<Vec<_>>().join(" ");
        let name = match (op, self.sort(operands[0])) {
            (Op::IsZero, _) => return format!("(= {all} 0)"),
            (Op::AtMostZero, _) => return format!("(<= {all} 0)"),
            (Op::Truncate(to), Sort::Bits(from)) if to < from => &format!("(_ extract {} 0)", to - 1),
            (Op::Truncate(to), Sort::Bits(from)) => &format!("(_ zero_extend {})", to - from),
            (Op::Truncate(to), _) => &format!("(_ int2bv {to})"),
            (Op::Word(op), _) => WORD_OPS.iter().find(|(listed, _)| *listed == op).expect("all are listed").1,
            (Op::Integer(op), _) => &format!("int.{op:?}"),
            (Op::Table, _) => "table",
            (Op::Load, _) => "select",
            (Op::Store, _) => "store",
            (Op::Natural, _) => "bv2nat",
            (Op::Not, _) => "not",
            (Op::And, _) => "and",
            (Op::If, _) => "ite",
            (Op::Equal, _) => "=",
            (Op::Multiply, _) => "*",
            (Op::Divide, _) => "div",
            (Op::Modulo, _) => "mod",
        };
        // SMT-LIB leaves division by zero open.
        if for_solver && matches!(op, Op::Divide | Op::Modulo) && self.value(operands[1]).is_none() {
            return format!("(ite (= {} 0) 0 ({name} {all}))", text(operands[1]));
        }
        format!("({name} {all})")
    }
}
