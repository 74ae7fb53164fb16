//! The stories about machine code. That of `constant_time` has each leaking place once, with its stack and two inputs.

mod inputs;
mod stack;
mod values;

use twinproof_budget::Budget;
use twinproof_checker::Evidence;
use twinproof_checker::code::{Leak, Witness};
use twinproof_harness::{Harness, Role, Subject};
use twinproof_machine::LeakKind;
use twinproof_model::wording::{a_few, in_prose};
use twinproof_model::{Numbered, Property, Site, Type};
use twinproof_source::{Sources, Span};

use crate::pairs::{beyond_declassified, quoted, secrets};
use crate::story::marks;
use crate::{Place, Section, Story, Table, constant_time};

/// Speaks of the instructions of a harness, and of the code that it calls.
pub struct Teller<'a> {
    pub subject: Subject<'a>,
    pub harness: &'a Harness,
    pub sources: &'a Sources,
}

/// What makes leaks one place. A compiler can make many instructions of one line, and so can calls of a procedure.
#[derive(PartialEq, Eq, Hash)]
enum Origin {
    Site(Span),
    Line(String, usize),
    Instruction(u64),
}

pub(crate) fn tell(property: &Property, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    let subject = Subject::of(property).expect("it is a claim about code");
    let Some(Evidence::Code(evidence)) = evidence else { return holds(subject, sources) };
    let Witness::Leaks(leaks) = &evidence.witness else { return holds(subject, sources) };
    let harness = &subject.compile(&Budget::with_threads(1)).expect("its leaks were replayed");
    let teller = Teller { subject, harness, sources };
    match subject {
        Subject::Program(pairs, visible @ [_, ..], _) => teller.interference(pairs, visible, &leaks[0]),
        _ => teller.leaks(leaks),
    }
}

fn holds(subject: Subject, sources: &Sources) -> Story {
    let name = subject.name();
    let (runs, secret) = match subject.pairs() {
        Some(pairs) => ("", secrets(pairs) + &beyond_declassified(pairs, sources)),
        None => (", run without arguments,", "what it marks as undefined, beyond what it then marks as defined".into()),
    };
    Story::new(match subject.visible() {
        [] => format!(
            "No jump, address or division of `{name}`{runs} gives away anything of {secret}. All other instructions are taken to need a fixed time."
        ),
        visible => format!(
            "At each observation and at the end of `{name}`, an observer of {} learns nothing of {secret}.",
            in_prose(visible.iter().map(|value| quoted(value, sources)))
        ),
    })
}

impl Teller<'_> {
    fn leaks(&self, leaks: &[Leak]) -> Story {
        let mut origins = Numbered::default();
        let mut groups: Vec<Vec<&Leak>> = Vec::new();
        for leak in leaks {
            let (position, is_new) = origins.insert_full((self.origin(leak), kind_words(leak.kind)));
            groups.extend(is_new.then(Vec::new));
            groups[position].push(leak);
        }
        let mut story = Story::new(match &groups[..] {
            [only] => self.sentence(only[0]),
            _ => {
                let blamed: Numbered<String> = groups.iter().flat_map(|group| self.blamed(group[0])).collect();
                let blamed = a_few(blamed.into_iter().collect());
                format!("{} places in `{}` give away something of {blamed}.", groups.len(), self.subject.name())
            }
        });
        for (number, group) in groups.iter().enumerate() {
            let (leak, text) = (group[0], self.sentence(group[0]));
            let details = self.details(leak, &group[1..]);
            story.sections.extend((groups.len() > 1).then(|| Section::Paragraph(format!("{}. {text}", number + 1))));
            story.sections.push(Section::Listing(details.clone()));
            let mut table = Table::new(["", "one run", "another run"]);
            match groups[..number].iter().position(|earlier| earlier[0].inputs == leak.inputs) {
                Some(earlier) => _ = table.row(["the inputs".into(), format!("as for place {}", earlier + 1)]),
                None => self.inputs(leak).into_iter().for_each(|row| _ = table.row(row)),
            }
            table.row(self.difference(leak)).mark = Some(marks::DIFFERS.into());
            story.sections.push(Section::Table(table));
            let line = self.stack(leak.instruction, &leak.calls).into_iter().find_map(|frame| frame.line);
            story.places.extend(line.map(|(file, line)| Place { file, line, text, details }));
        }
        story
    }

    fn origin(&self, leak: &Leak) -> Origin {
        if let Some(place) = self.harness.place(leak.instruction) {
            return Origin::Site(place.span);
        }
        let line = self.stack(leak.instruction, &[]).into_iter().find_map(|frame| frame.line);
        line.map_or(Origin::Instruction(leak.instruction), |(file, line)| Origin::Line(file, line))
    }

    /// The site of the harness at which a leak is, and the type of what it leaks.
    fn site(&self, leak: &Leak) -> Option<(Site, &Type)> {
        let place = self.harness.place(leak.instruction)?;
        let Role::Site(kind, ty) = &place.role else { return None };
        Some((Site { span: place.span, kind: *kind }, ty))
    }

    fn sentence(&self, leak: &Leak) -> String {
        let what = match self.site(leak) {
            Some((site, _)) => constant_time::subject(site, self.sources),
            None => kind_words(leak.kind).0.into(),
        };
        let (place, blamed) = (self.whereabouts(leak.instruction, &leak.calls), a_few(self.blamed(leak)));
        format!("{what} {place} depends on {}.", if blamed.is_empty() { "a secret" } else { &blamed })
    }

    /// The row for what leaks.
    fn difference(&self, leak: &Leak) -> [String; 3] {
        let site = self.site(leak);
        let [first, second] = leak.values.map(|value| match (site, leak.kind) {
            (Some((_, Type::Bool)), _) | (None, LeakKind::Assumption) => (value != 0).to_string(),
            (Some((_, ty @ Type::Word { .. })), _) => ty.wrap(value.into()).to_string(),
            (Some(_), _) => (value as i64).to_string(),
            (None, LeakKind::Branch) => if value == 0 { "not taken" } else { "taken" }.into(),
            (None, LeakKind::Address | LeakKind::Target) => self.address(value),
            (None, LeakKind::Division) => value.to_string(),
        });
        let heading = site.map_or(kind_words(leak.kind).1, |(site, _)| constant_time::heading(site.kind));
        [heading.into(), first, second]
    }
}

/// The start of a sentence about such a leak, and what differs.
fn kind_words(kind: LeakKind) -> (&'static str, &'static str) {
    match kind {
        LeakKind::Branch => ("The branch", "the jump"),
        LeakKind::Target => ("The target of the jump", "the target"),
        LeakKind::Address => ("The address of the access", "the address"),
        LeakKind::Division => ("An operand of the division", "the operand"),
        LeakKind::Assumption => ("Whether a run goes on", "the test"),
    }
}
