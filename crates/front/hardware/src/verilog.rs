//! A look at the words of Verilog files, without parsing them: their modules, and the other files that they name.

use std::ops::Range;

use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Outline {
    pub modules: Vec<Module>,
    /// The contents of the strings after `` `include ``.
    pub includes: Vec<Range<usize>>,
    /// Those of the strings that may name a file for `$readmemh`: its argument, or the value of a parameter or a macro.
    pub data_files: Vec<Range<usize>>,
}

pub struct Module {
    pub name: String,
    /// The names that stand where that of an instantiated module would.
    instantiates: FxHashSet<String>,
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$')
}

/// Whether it is a simple identifier, which can be nothing else in a script either.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && text.chars().all(is_in_name)
}

/// Names, strings with their quotes, and single signs.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[start..];
            let first = rest.chars().next()?;
            let after = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
            let until = |ends: fn(char) -> bool| rest[1..].find(ends).map_or(rest.len(), |at| at + 1);
            let (length, is_token) = match first {
                '/' if rest.starts_with("//") => (after(2, "\n"), false),
                '/' if rest.starts_with("/*") => (after(2, "*/"), false),
                '"' => {
                    let mut is_escaped = false;
                    let mut ends = |c| !std::mem::replace(&mut is_escaped, c == '\\') && matches!(c, '"' | '\n');
                    (rest[1..].find(&mut ends).map_or(rest.len(), |at| at + 2), true)
                }
                '\\' => (until(char::is_whitespace), true),
                _ if first == '`' || is_in_name(first) => (until(|c| !is_in_name(c)), true),
                _ => (first.len_utf8(), !first.is_whitespace()),
            };
            start += length;
            if is_token {
                return Some(start - length..start);
            }
        }
    })
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let (mut outline, mut is_inside, mut before) = (Self::default(), false, ["", ""]);
        for range in tokens(text) {
            let token = &text[range.clone()];
            match (before, token) {
                ([_, "module" | "macromodule"], "automatic" | "static") => continue,
                ([_, "module" | "macromodule"], name) => {
                    outline.modules.push(Module { name: name.into(), instantiates: FxHashSet::default() });
                    is_inside = true;
                }
                (_, "endmodule") => is_inside = false,
                _ if let Some(text) = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) => {
                    let inside = range.start + 1..range.end - 1;
                    match before {
                        [_, "`include"] => outline.includes.push(inside),
                        ["$readmemh" | "$readmemb", _] => outline.data_files.push(inside),
                        // A word such as "FAST" is compared, also if a file has that name.
                        _ => outline.data_files.extend(text.contains('.').then_some(inside)),
                    }
                }
                ([_, name], "#") | ([name, _], "(" | "[")
                    if is_inside && is_identifier(name) && (token == "#" || is_identifier(before[1])) =>
                {
                    outline
                        .modules
                        .last_mut()
                        .into_iter()
                        .for_each(|module| _ = module.instantiates.insert(name.into()));
                }
                _ => {}
            }
            before = [before[1], token];
        }
        outline
    }
}

/// The modules that no other of these instantiates.
fn roots<'a>(files: &[&'a Outline]) -> Vec<&'a str> {
    let modules = || files.iter().flat_map(|file| &file.modules);
    let used = modules().flat_map(|module| module.instantiates.iter().filter(|name| **name != module.name));
    let used: FxHashSet<&String> = used.collect();
    let roots = modules().filter(|module| !used.contains(&module.name)).map(|module| module.name.as_str());
    roots.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The module that no other instantiates, or else the one of the first file. Without one, those to choose from.
pub fn top<'a>(files: &[&'a Outline]) -> Result<&'a str, Vec<&'a str>> {
    match (&roots(files)[..], &roots(&files[..1])[..]) {
        ([only], _) | (_, [only]) => Ok(only),
        (several, _) => Err(several.to_vec()),
    }
}
