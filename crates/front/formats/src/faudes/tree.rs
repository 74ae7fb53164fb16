//! The tokens of libFAUDES's files as a tree. One grammar covers the token form and the XML form.

use std::borrow::Cow;

use twinproof_budget::Budget;

use crate::FormatError;
use crate::lines::error;

const MAX_NESTING: usize = 100;

pub enum Item<'a> {
    /// `written` is its place in the text, with any quotes.
    Word {
        written: &'a str,
        value: Cow<'a, str>,
    },
    Element(Element<'a>),
}

pub struct Element<'a> {
    pub name: &'a str,
    /// The opening tag.
    pub written: &'a str,
    attributes: Vec<(&'a str, Cow<'a, str>)>,
    pub items: Vec<Item<'a>>,
}

impl<'a> Item<'a> {
    /// The word, or the opening tag.
    pub fn written(&self) -> &'a str {
        match self {
            Self::Word { written, .. } | Self::Element(Element { written, .. }) => written,
        }
    }

    pub fn element(&self) -> Option<&Element<'a>> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }
}

impl<'a> Element<'a> {
    /// The names of its attributes.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.iter().map(|(key, _)| *key)
    }

    /// As in libFAUDES, the last one of that name counts.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(key, _)| *key == name).map(|(_, value)| &**value)
    }

    pub fn children(&self) -> impl Iterator<Item = &Element<'a>> {
        self.items.iter().filter_map(Item::element)
    }

    pub fn child(&self, names: &[&str]) -> Option<&Element<'a>> {
        self.children().find(|child| names.contains(&child.name))
    }
}

fn unescaped(text: &str) -> Cow<'_, str> {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    let replace = |text: String, (entity, plain): &(&str, &str)| text.replace(entity, plain);
    if text.contains('&') { entities.iter().fold(text.to_owned(), replace).into() } else { text.into() }
}

/// An element without a name that holds all of the text.
pub fn parse<'a>(text: &'a str, budget: &Budget) -> Result<Element<'a>, FormatError> {
    let mut open = vec![Element { name: "", written: &text[..0], attributes: Vec::new(), items: Vec::new() }];
    let mut rest = text.trim_start();
    let mut steps = 0;
    while let Some(first) = rest.chars().next() {
        budget.check_at(steps)?;
        steps += 1;
        let through = |opening: usize, end: &str| {
            let inside = rest[opening..].find(end);
            inside
                .map(|inside| opening + inside + end.len())
                .ok_or_else(|| error(text, &rest[..opening], "this is never closed"))
        };
        let length = match first {
            '%' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
            '<' if rest.starts_with("<!--") => through(4, "-->")?,
            '<' if rest.starts_with("<![CDATA[") => through(9, "]]>")?,
            '<' => tag_length(rest).ok_or_else(|| error(text, &rest[..1], "this is never closed"))?,
            '"' | '\'' | '+' => through(1, &rest[..1])?,
            _ => rest.find(|c: char| c.is_whitespace() || c == '<').unwrap_or(rest.len()),
        };
        let (written, after) = rest.split_at(length);
        rest = after.trim_start();
        let item = match first {
            '%' => continue,
            '<' if let Some(inside) = written.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) => {
                Item::Word { written, value: inside.into() }
            }
            // Its end is the start of another option, and all between would be lost.
            '+' if written.contains(char::is_whitespace) => {
                let error = error(text, &written[..1], "this option is not closed before the next space");
                return Err(error.help("write it as in `+Co+`"));
            }
            '<' if written.starts_with("<!") || written.starts_with("<?") => continue,
            '<' if written.starts_with("</") => {
                let name = written[2..length - 1].trim();
                let closed = open.pop_if(|element| element.name == name && !name.is_empty());
                Item::Element(closed.ok_or_else(|| error(text, written, format!("no `<{name}>` is open here")))?)
            }
            '<' => {
                let element = element(written)
                    .ok_or_else(|| error(text, written, "expected a tag, such as `<Event name=\"a\">`"))?;
                if open.len() > MAX_NESTING {
                    return Err(error(text, written, format!("this nests more than {MAX_NESTING} levels deep")));
                } else if !written.ends_with("/>") {
                    open.push(element);
                    continue;
                }
                Item::Element(element)
            }
            '"' | '\'' => Item::Word { written, value: unescaped(&written[1..length - 1]) },
            _ => Item::Word { written, value: unescaped(written) },
        };
        open.last_mut().expect("the outermost element is never closed").items.push(item);
    }
    let innermost = open.pop().expect("the outermost element is never closed");
    if open.is_empty() {
        Ok(innermost)
    } else {
        Err(error(text, innermost.written, "this is never closed").help("the file may have been cut off"))
    }
}

/// A `>` between quotes does not end a tag.
fn tag_length(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    let end = text.bytes().position(|byte| {
        is_quoted ^= byte == b'"';
        byte == b'>' && !is_quoted
    });
    end.map(|end| end + 1)
}

fn element(written: &str) -> Option<Element<'_>> {
    let inside = written[1..written.len() - 1].trim_end_matches('/').trim();
    let (name, mut rest) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
    let mut attributes = Vec::new();
    while !rest.trim().is_empty() {
        let (key, after) = rest.split_once('=').map(|(key, after)| (key.trim(), after.trim_start()))?;
        let (value, after) = match after.chars().next()? {
            quote @ ('"' | '\'') => after[1..].split_once(quote)?,
            _ => after.split_once(char::is_whitespace).unwrap_or((after, "")),
        };
        attributes.push((key, unescaped(value)));
        rest = after;
    }
    (!name.is_empty()).then_some(Element { name, written, attributes, items: Vec::new() })
}
