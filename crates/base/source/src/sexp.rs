//! S-expressions, read without recursion into a flat table.

use std::ops::Range;

/// The expressions of a text. A `;` where a token could start opens a comment.
pub struct Sexps<'a> {
    text: &'a str,
    /// In order of their first bytes, each with the position of the first node that is not part of it.
    nodes: Vec<(Range<usize>, usize)>,
}

#[derive(Clone, Copy)]
pub struct Sexp<'a> {
    all: &'a Sexps<'a>,
    position: usize,
}

impl<'a> Sexps<'a> {
    /// Fails with the place of a parenthesis that has no partner.
    pub fn parse(text: &'a str) -> Result<Self, usize> {
        let (mut nodes, mut open, mut at) = (Vec::<(Range<usize>, usize)>::new(), Vec::new(), 0);
        while let Some(first) = text[at..].chars().next() {
            let until = |ends: fn(char) -> bool| text[at..].find(ends).map_or(text.len(), |length| at + length);
            let mut end = at + first.len_utf8();
            match first {
                ';' => end = until(|c| c == '\n' || c == '\r'),
                '(' => {
                    open.push(nodes.len());
                    nodes.push((at..end, 0));
                }
                ')' => {
                    let list = open.pop().ok_or(at)?;
                    nodes[list] = (nodes[list].0.start..end, nodes.len());
                }
                _ if first.is_whitespace() => {}
                _ => {
                    end = until(|c| c.is_whitespace() || c == '(' || c == ')');
                    nodes.push((at..end, nodes.len() + 1));
                }
            }
            at = end;
        }
        match open.pop() {
            Some(list) => Err(nodes[list].0.start),
            None => Ok(Self { text, nodes }),
        }
    }

    /// The outermost expressions.
    pub fn items(&self) -> Vec<Sexp<'_>> {
        self.between(0..self.nodes.len())
    }

    fn between(&self, positions: Range<usize>) -> Vec<Sexp<'_>> {
        let within = |position: usize| positions.contains(&position).then_some(position);
        let siblings = std::iter::successors(within(positions.start), |position| within(self.nodes[*position].1));
        siblings.map(|position| Sexp { all: self, position }).collect()
    }
}

impl<'a> Sexp<'a> {
    pub fn bytes(self) -> Range<usize> {
        self.all.nodes[self.position].0.clone()
    }

    pub fn atom(self) -> Option<&'a str> {
        Some(&self.all.text[self.bytes()]).filter(|text| !text.starts_with('('))
    }

    /// The members of a list. An atom has none.
    pub fn items(self) -> Vec<Sexp<'a>> {
        self.all.between(self.position + 1..self.all.nodes[self.position].1)
    }

    /// The atom that a list starts with, and the rest of the list.
    pub fn form(self) -> Option<(&'a str, Vec<Sexp<'a>>)> {
        let items = self.items();
        Some((items.first()?.atom()?, items[1..].to_vec()))
    }
}
