//! The inputs of two runs, in the names of the harness or by the lines that marked them.

use twinproof_checker::code::Leak;
use twinproof_harness::{Role, chosen_value};
use twinproof_machine::Input;
use twinproof_model::{Numbered, Type, Value};

use super::Teller;
use crate::pairs::elements;
use crate::shortened;

const BYTE: Type = Type::Word { bits: 8, signed: false };
/// An array that would need more rows gets one, and one for its first difference.
const MOST_ROWS: usize = 6;
/// In characters. The evidence has all.
const LONGEST_VALUE: usize = 32;

struct Named {
    /// For a row, and for a sentence.
    name: String,
    phrase: String,
    ty: Type,
    values: [Value; 2],
}

impl Teller<'_> {
    fn named(&self, input: &Input) -> Named {
        let (name, ty) = match (self.harness.place(input.request).map(|it| &it.role), self.subject.pairs()) {
            (Some(Role::Choice { variable, ty }), Some(pairs)) => {
                let variable = variable.map(|id| &pairs.program().variables[id]).filter(|it| it.is_shown());
                let part = |whole: &Type| if whole == ty { "" } else { "[..]" };
                (variable.map(|it| format!("{}{}", it.name, part(&it.ty))), ty.clone())
            }
            _ => (None, Type::Array(BYTE.into(), input.bytes[0].len())),
        };
        let values = input.bytes.each_ref().map(|bytes| chosen_value(&ty, bytes));
        if let Some(name) = name {
            return Named { phrase: format!("`{name}`"), name, ty, values };
        }
        let line = self.stack(input.request, &[]).into_iter().find_map(|frame| frame.line);
        let place =
            line.map_or_else(|| self.whereabouts(input.request, &[]), |(file, line)| format!("at {file}:{line}"));
        let what = if self.harness.place(input.request).is_some() { "the choice" } else { "the bytes marked" };
        let short = place.rsplit(['/', ' ']).next().unwrap_or_default();
        Named { name: format!("input({short})"), phrase: format!("{what} {place}"), ty, values }
    }

    /// The inputs that differ.
    pub(super) fn blamed(&self, leak: &Leak) -> Vec<String> {
        let differing = leak.inputs.iter().filter(|it| it.bytes[0] != it.bytes[1]).map(|input| self.named(input));
        let phrases: Numbered<_> = differing.filter(|it| it.values[0] != it.values[1]).map(|it| it.phrase).collect();
        phrases.into_iter().collect()
    }

    pub(super) fn input(&self, input: &Input) -> Vec<[String; 3]> {
        let Named { name, ty, values, .. } = self.named(input);
        rows(&name, values.each_ref(), &ty)
    }

    pub(super) fn inputs(&self, leak: &Leak) -> Vec<[String; 3]> {
        leak.inputs.iter().flat_map(|input| self.input(input)).collect()
    }
}

/// A few rows for the values that something has in two runs. Many bytes are written in hexadecimal.
pub(super) fn rows(name: &str, [first, second]: [&Value; 2], ty: &Type) -> Vec<[String; 3]> {
    let rows = elements(name, [first, second], ty);
    let (Type::Array(element, _), true) = (ty, rows.len() > MOST_ROWS) else { return rows };
    let show = |value: &Value| match **element {
        BYTE => value.as_array().iter().map(|byte| format!("{:02x}", byte.as_int())).collect(),
        _ => ty.show(value),
    };
    let [one, other] = [first, second].map(|value| shortened(&show(value), LONGEST_VALUE));
    let mut rows = vec![[name.into(), one, if first == second { "the same".into() } else { other }]];
    let mut items = first.as_array().iter().zip(second.as_array()).enumerate();
    if let Some((position, (a, b))) = items.find(|(_, (a, b))| a != b) {
        rows.extend(elements(&format!("{name}[{position}]"), [a, b], element).into_iter().take(MOST_ROWS));
    }
    rows
}
