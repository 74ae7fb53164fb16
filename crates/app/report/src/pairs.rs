//! What the stories of `constant_time` and `noninterference` share: the secrets, what was declassified, and two starts.

use twinproof_model::program::Instruction;
use twinproof_model::wording::{a_few, in_prose};
use twinproof_model::{Expr, Numbered, Pairs, Type, Value};
use twinproof_source::Sources;

use crate::{Section, Table, on_one_line};

pub fn quoted(value: &Expr, sources: &Sources) -> String {
    format!("`{}`", on_one_line(sources.text(value.span())))
}

pub fn secrets(pairs: &Pairs) -> String {
    in_prose(pairs.secret.iter().map(|id| format!("`{}`", pairs.program().variables[*id].name)))
}

/// ", beyond what is declassified: ...", or nothing.
pub fn beyond_declassified(pairs: &Pairs, sources: &Sources) -> String {
    let program = pairs.program();
    let at_start = pairs.public_at_start.iter().map(|value| format!("{} at the start", quoted(value, sources)));
    let later = program.instructions.iter().zip(&program.spans).filter_map(|(instruction, span)| {
        let Instruction::Declassify { value, .. } = instruction else { return None };
        Some(format!("{} from line {} on", quoted(value, sources), sources.line(*span)))
    });
    let all: Numbered<String> = at_start.chain(later).collect();
    if all.is_empty() {
        String::new()
    } else {
        format!(", beyond what is declassified: {}", a_few(all.into_iter().collect()))
    }
}

/// What to say of a leak between runs whose secrets start alike.
pub fn drawn_later(pairs: &Pairs, [first, second]: [&[Value]; 2]) -> Option<Section> {
    let text = "The runs start alike. Each makes for itself the choices that a secret is assigned from.";
    pairs.secret.iter().all(|secret| first[*secret] == second[*secret]).then(|| Section::Paragraph(text.into()))
}

/// The state variables of both runs at their start.
pub fn starts(pairs: &Pairs, values: [&[Value]; 2]) -> Table {
    let mut table = Table::new(["", "one run", "another run"]);
    for (id, variable) in pairs.program().state_variables().iter().enumerate() {
        elements(&variable.name, values.map(|run| &run[id]), &variable.ty)
            .into_iter()
            .for_each(|row| _ = table.row(row));
    }
    table
}

/// The rows for a variable's values. Of a long array, elements with one common value share a row.
pub fn elements(name: &str, values: [&Value; 2], ty: &Type) -> Vec<[String; 3]> {
    const SHORT: usize = 8;
    let row = |name: String, [a, b]: [&Value; 2], ty: &Type| {
        [name, ty.show(a), if a == b { "the same".into() } else { ty.show(b) }]
    };
    let Type::Array(element, SHORT..) = ty else { return vec![row(name.into(), values, ty)] };
    let pairs: Vec<[&Value; 2]> = values[0].as_array().iter().zip(values[1].as_array()).map(Into::into).collect();
    let plain = pairs.iter().find(|[a, b]| a == b).copied();
    let own = pairs.iter().enumerate().filter(|(_, pair)| Some(**pair) != plain);
    let mut rows: Vec<_> = own.flat_map(|(at, pair)| elements(&format!("{name}[{at}]"), *pair, element)).collect();
    let rest = if rows.is_empty() { "all of" } else { "the rest of" };
    rows.extend(plain.into_iter().flat_map(|pair| elements(&format!("{rest} {name}"), pair, element)));
    rows
}
