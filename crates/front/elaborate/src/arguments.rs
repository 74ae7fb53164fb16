//! The arguments of a property or a template: those without names first, then `name: value` in any order.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::scope::Scope;
use crate::{Checked, Elaborator, all, count};

/// How many names of arguments an error lists.
const MOST_LISTED: usize = 20;

pub struct Arguments<'a> {
    property: &'a str,
    pub span: Span,
    given: &'a [ast::Argument],
    by_name: FxHashMap<&'a str, &'a ast::Expr>,
    pub scope: Scope<'a>,
}

impl<'a> Arguments<'a> {
    pub fn new(property: &'a str, given: &'a [ast::Argument], span: Span, scope: &Scope<'a>) -> Self {
        let named = |argument: &'a ast::Argument| Some((argument.name.as_ref()?.text.as_str(), &argument.value));
        Self { property, span, given, by_name: given.iter().filter_map(named).collect(), scope: scope.clone() }
    }

    pub fn property(&self) -> &'a str {
        self.property
    }

    pub fn get(&self, name: &str) -> Option<&'a ast::Expr> {
        self.by_name.get(name).copied()
    }

    /// Whether an argument is this word.
    pub fn is(&self, written: &'a ast::Expr, word: &str) -> bool {
        self.scope.resolve(written).0.as_name() == Some(word)
    }
}

impl<'a> Elaborator<'a, '_> {
    /// Checks that the call has so many arguments without names, and only these names. Gives the former.
    pub fn signature(
        &mut self,
        arguments: &Arguments<'a>,
        unnamed: usize,
        names: &[&str],
    ) -> Checked<Vec<&'a ast::Expr>> {
        let property = arguments.property;
        let given = || arguments.given.iter().filter_map(|argument| argument.name.as_ref());
        let listed = names.iter().take(MOST_LISTED).map(|name| format!("`{name}:`"));
        let listed = listed.chain((names.len() > MOST_LISTED).then(|| "...".into())).collect::<Vec<_>>().join(", ");
        let takes = format!(
            "`{property}` takes {}{}{listed}",
            count(unnamed, "system"),
            if names.is_empty() { "" } else { ", then " }
        );
        let allowed: FxHashSet<&str> = names.iter().copied().collect();
        let known = all(given().filter(|name| !allowed.contains(name.text.as_str())).map(|name| {
            let error = Diagnostic::new(name.span, format!("`{property}` has no argument `{}`", name.text));
            let error = error.note(&takes).suggest(&name.text, self.offered(|| names).into_iter().flatten());
            Checked::<()>::Err(self.report(error))
        }));
        known.and(self.distinct(given()))?;
        let values: Vec<_> =
            arguments.given.iter().filter(|argument| argument.name.is_none()).map(|argument| &argument.value).collect();
        if values.len() != unnamed {
            return self.fail(values.get(unnamed).map_or(arguments.span, |extra| extra.span), takes);
        }
        Ok(values)
    }

    pub fn required(&mut self, arguments: &Arguments<'a>, name: &str) -> Checked<&'a ast::Expr> {
        arguments.get(name).map_or_else(
            || self.fail(arguments.span, format!("`{}` needs the argument `{name}:`", arguments.property)),
            Ok,
        )
    }

    /// An argument that is one of a few words, if it is given.
    pub fn word<T: Copy>(&mut self, arguments: &Arguments<'a>, name: &str, words: &[(&str, T)]) -> Checked<Option<T>> {
        let Some(written) = arguments.get(name) else { return Ok(None) };
        if let Some((_, meaning)) = words.iter().find(|(word, _)| arguments.is(written, word)) {
            return Ok(Some(*meaning));
        }
        let listed: Vec<String> = words.iter().map(|(word, _)| format!("`{word}`")).collect();
        self.fail(arguments.scope.resolve(written).0.span, format!("`{name}:` is one of {}", listed.join(", ")))
    }
}
