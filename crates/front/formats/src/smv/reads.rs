//! What a term reads beyond the present state. NuSMV allows that only in some sections.

use twinproof_model::VarId;
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::names::Names;

/// The first place of each kind, which may be in a definition or an argument that the term uses.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    pub next: Option<Span>,
    pub input: Option<(VarId, Span)>,
}

impl Reads {
    pub fn add(&mut self, later: Self) {
        self.next = self.next.or(later.next);
        self.input = self.input.or(later.input);
    }
}

/// Where a term stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// As an error calls it.
    pub name: &'a str,
    pub span: Span,
    pub allows_next: bool,
    pub allows_inputs: bool,
}

impl Place<'_> {
    fn cannot_read(self, what: &str, at: Span) -> Diagnostic {
        let error = Diagnostic::new(at, format!("{} cannot read {what}", self.name));
        let is_inside = self.span.start <= at.start && at.end <= self.span.end;
        if is_inside { error } else { error.label(self.span, "read from here") }
    }
}

impl Names<'_> {
    /// The result of `read`, and what it has read.
    pub fn tracking<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<(T, Reads)> {
        let earlier = std::mem::take(&mut self.reads);
        let result = read(self)?;
        let reads = std::mem::replace(&mut self.reads, earlier);
        Ok((result, reads))
    }

    /// The result of `read`, if it reads only what the place allows.
    pub fn read_at<T>(&mut self, place: Place, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        let (result, reads) = self.tracking(read)?;
        if let Some(span) = reads.next.filter(|_| !place.allows_next) {
            let error = place.cannot_read("`next`", span);
            return Err(error.help("say what holds of a step in `TRANS ...`, or in `ASSIGN next(x) := ...;`"));
        }
        if let Some((input, span)) = reads.input.filter(|_| !place.allows_inputs) {
            let name = &self.variables[input].name;
            let error = place.cannot_read(&format!("the input `{name}`"), span);
            return Err(error.help(format!(
                "an input belongs to a step: read it in `TRANS ...` or `next(x) := ...;`, outside any `next(...)`, or \
                 declare `{name}` by `VAR`"
            )));
        }
        Ok(result)
    }
}
