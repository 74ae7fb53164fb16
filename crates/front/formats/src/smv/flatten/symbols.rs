//! The symbols of a model, which all its modules share.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::Numbered;

use crate::smv::modules::{Item, Module, Sort};
use crate::smv::terms::{Form, Term};

/// The names of the modules that have an instance.
fn instantiated<'m>(modules: &FxHashMap<&str, &'m Module<'m>>, main: &'m Module<'m>) -> FxHashSet<&'m str> {
    let mut found = FxHashSet::from_iter([main.name.text]);
    let mut pending = vec![main];
    while let Some(module) = pending.pop() {
        for item in &module.items {
            if let Item::Variable(_, _, Sort::Instance(Term { form: Form::Name(name) | Form::Call(name), .. })) = item
                && found.insert(name)
            {
                pending.extend(modules.get(name));
            }
        }
    }
    found
}

/// The names in all sets of values, and the numbers that stand beside names. A module without an instance adds none.
pub fn symbols<'m>(
    modules: &'m [Module<'m>],
    by_name: &FxHashMap<&str, &'m Module<'m>>,
    main: &'m Module<'m>,
) -> Numbered<String> {
    let used = instantiated(by_name, main);
    let mut symbols = Numbered::default();
    for item in modules.iter().filter(|module| used.contains(module.name.text)).flat_map(|module| &module.items) {
        let mut sort = match item {
            Item::Variable(_, _, sort) => sort,
            Item::Constant(name) => {
                symbols.insert((*name).to_owned());
                continue;
            }
            _ => continue,
        };
        while let Sort::Array(_, element) = sort {
            sort = element;
        }
        if let Sort::Values(set) = sort
            && is_symbolic(set)
        {
            symbols.extend(set.operands.iter().filter_map(|member| match (member.form, &member.operands[..]) {
                (Form::Name(text), _) => Some(text.to_owned()),
                (Form::Number(text), _) => text.parse().ok().map(|number: i64| number.to_string()),
                (Form::Prefix("-"), [Term { form: Form::Number(text), .. }]) => {
                    text.parse().ok().map(|number: i64| (-number).to_string())
                }
                _ => None,
            }));
        }
    }
    symbols
}

pub fn is_symbolic(values: &Term) -> bool {
    values.form == Form::Set && values.operands.iter().any(|member| matches!(member.form, Form::Name(_)))
}
