//! Nodes of a formula, written as the language writes them.

use super::{ATTACKER, Formula, Modality, NodeId, Selector, Test};

/// How many options of a choice are written, and how deep choices nest, before `…` stands for the rest.
const MOST_OPTIONS: usize = 4;
const MOST_DEPTH: usize = 2;

impl Test {
    /// The formula that is true when the test's outcome is this.
    pub fn show(&self, outcome: bool) -> String {
        let is_simple = self.text.chars().all(|letter| letter.is_alphanumeric() || "._".contains(letter));
        match (self.expected == outcome, is_simple) {
            (true, true) => self.text.to_string(),
            (true, false) => format!("({})", self.text),
            (false, true) => format!("!{}", self.text),
            (false, false) => format!("!({})", self.text),
        }
    }
}

impl Formula {
    /// What the defender must show at a node. A fixpoint inside it is its variable.
    pub fn show(&self, node: NodeId) -> String {
        let (body, _) = self.body(node, 0);
        match (&self.node(node).variable, self.node(node).priority % 2) {
            (Some(variable), 0) => format!("nu {variable} :: {body}"),
            (Some(variable), _) => format!("mu {variable} :: {body}"),
            (None, _) => body,
        }
    }

    /// Like [`Self::show`], but a fixpoint is only its variable.
    pub fn show_briefly(&self, node: NodeId) -> String {
        self.node(node).variable.clone().unwrap_or_else(|| self.body(node, 0).0)
    }

    pub fn show_selector(&self, actor: usize, selector: Selector) -> &str {
        &self.actors[actor].selectors[selector as usize].0
    }

    fn operand(&self, node: NodeId, depth: usize) -> String {
        match &self.node(node).variable {
            Some(variable) => variable.clone(),
            None if depth > MOST_DEPTH => "…".to_owned(),
            None => match self.body(node, depth) {
                (text, 0 | 1) => text,
                (text, _) => format!("({text})"),
            },
        }
    }

    /// The text, and how many options it joins.
    fn body(&self, node: NodeId, depth: usize) -> (String, usize) {
        let node = self.node(node);
        let (empty, joint, [open, close]) =
            if node.owner == ATTACKER { ("true", " && ", ['[', ']']) } else { ("false", " || ", ['<', '>']) };
        let modality = |&Modality { actor, selector, then }| {
            let (name, events) = (&self.actors[actor].name, self.show_selector(actor, selector));
            format!("{open}{name}.{events}{close} {}", self.operand(then, depth + 1))
        };
        let tests = node.tests.iter().map(|test| test.show(node.owner != ATTACKER));
        let jumps = node.jumps.iter().map(|&next| self.operand(next, depth + 1));
        let mut options: Vec<_> =
            tests.chain(jumps).chain(node.modalities.iter().map(modality)).take(MOST_OPTIONS + 1).collect();
        options.get_mut(MOST_OPTIONS).into_iter().for_each(|rest| *rest = "…".to_owned());
        (if options.is_empty() { empty.to_owned() } else { options.join(joint) }, options.len())
    }
}
