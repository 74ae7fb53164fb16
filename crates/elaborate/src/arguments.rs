//! The arguments of a built-in property: systems first, then `name: value` in any order.

use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::scope::Scope;
use crate::{Checked, Elaborator, all, count};

pub struct Arguments<'a> {
    property: &'a str,
    pub span: Span,
    given: &'a [ast::Argument],
    pub scope: Scope<'a>,
}

impl<'a> Arguments<'a> {
    pub fn new(property: &'a str, given: &'a [ast::Argument], span: Span, scope: &Scope<'a>) -> Self {
        Self { property, span, given, scope: scope.clone() }
    }

    pub fn property(&self) -> &'a str {
        self.property
    }

    pub fn get(&self, name: &str) -> Option<&'a ast::Expr> {
        let is_named = |argument: &&ast::Argument| argument.name.as_ref().is_some_and(|given| given.text == name);
        self.given.iter().find(is_named).map(|argument| &argument.value)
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
        let listed = names.iter().map(|name| format!("`{name}:`")).collect::<Vec<_>>().join(", ");
        let takes = format!(
            "`{property}` takes {}{}{listed}",
            count(unnamed, "system"),
            if names.is_empty() { "" } else { ", then " }
        );
        let known = all(given().filter(|name| !names.contains(&name.text.as_str())).map(|name| {
            let error = Diagnostic::new(name.span, format!("`{property}` has no argument `{}`", name.text));
            Checked::<()>::Err(self.report(error.note(&takes).suggest(&name.text, names)))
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
