//! What expressions read: the features of each part, and which of them meet in a comparison.

use rustc_hash::FxHashMap;
use twinproof_model::{Expr, ExprKind, Numbered, Type};

use crate::compile::Feature;

/// Features, each with its part.
pub type Read = Numbered<(usize, Feature)>;

#[derive(Default)]
pub struct Reader<'a> {
    /// For each feature met, an expression that is just that feature.
    pub sources: FxHashMap<(usize, Feature), &'a Expr>,
    /// What each comparison of several features reads.
    pub comparisons: Vec<Read>,
    definitions: FxHashMap<(usize, Feature), Read>,
}

impl<'a> Reader<'a> {
    /// Looks into each definition, unless `is_opaque` makes it a feature of its own.
    pub fn read(&mut self, expr: &'a Expr, is_opaque: &dyn Fn(usize, &Expr) -> bool) -> Read {
        let mut read = Read::default();
        self.visit(expr, 0, is_opaque, &mut read);
        read
    }

    fn visit(&mut self, expr: &'a Expr, first_part: usize, is_opaque: &dyn Fn(usize, &Expr) -> bool, into: &mut Read) {
        let feature = Feature::of(expr).map(|(part, feature)| (first_part + part, feature));
        match (expr.kind(), feature) {
            _ if !expr.reads_state() => {}
            (ExprKind::Call { function, .. }, Some(key)) if !is_opaque(key.0, &function.body) => {
                if !self.definitions.contains_key(&key) {
                    let mut read = Read::default();
                    self.visit(&function.body, key.0, is_opaque, &mut read);
                    self.definitions.insert(key.clone(), read);
                }
                into.extend(self.definitions[&key].iter().cloned());
            }
            (_, Some(key)) => {
                if into.insert(key.clone()) {
                    self.sources.insert(key, expr);
                }
            }
            (ExprKind::Call { part, function, arguments }, _) => {
                self.visit(&function.body, first_part + part, is_opaque, into);
                arguments.iter().for_each(|argument| self.visit(argument, first_part, is_opaque, into));
            }
            (ExprKind::Binary(_, a, b), _)
                if *expr.ty() == Type::Bool && a.reads_state() && b.reads_state() && *a.ty() != Type::Bool =>
            {
                let mut read = Read::default();
                [a, b].into_iter().for_each(|side| self.visit(side, first_part, is_opaque, &mut read));
                into.extend(read.iter().cloned());
                self.comparisons.push(read);
            }
            (ExprKind::Binary(_, a, b), _) => {
                [a, b].into_iter().for_each(|side| self.visit(side, first_part, is_opaque, into))
            }
            (kind, _) => {
                kind.operands().into_iter().for_each(|operand| self.visit(operand, first_part, is_opaque, into))
            }
        }
    }
}
