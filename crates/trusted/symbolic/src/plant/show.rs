//! A plant's terms and events as the user would write them.

use crate::Notation;

use crate::plant::{Abstraction, Plant};

impl Plant {
    pub fn notation(&self) -> Notation<'_> {
        Notation { terms: self.terms(), names: &self.names }
    }

    /// The events of a class, such as `pay(v) if v >= 100`.
    pub fn show_class(&self, class: &[u64], abstraction: &Abstraction) -> String {
        let letter = abstraction.letter(class, self);
        let event = &self.watched.program.events[letter.event];
        let condition = self.notation().show_all(&self.terms().conjuncts(letter.condition));
        match (event.parameters.len(), condition.strip_prefix("v == ").filter(|rest| !rest.contains(' '))) {
            (0, _) => event.name.clone(),
            (_, Some(value)) => format!("{}({value})", event.name),
            _ if condition.is_empty() => format!("{}(*)", event.name),
            (1, _) => format!("{}(v) if {condition}", event.name),
            (count, _) => {
                let names: Vec<String> = (1..=count).map(|position| format!("v{position}")).collect();
                format!("{}({}) if {condition}", event.name, names.join(", "))
            }
        }
    }
}
