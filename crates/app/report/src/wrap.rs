//! Breaks text into lines, at the places where a reader would.

use unicode_width::UnicodeWidthChar;

/// How bad it is to break at a space, given the text on both sides and how many brackets are open there.
fn formula_penalty(before: &str, after: &str, depth: usize) -> usize {
    let is_joint =
        before.ends_with([',', ';', ':']) || ["&& ", "|| ", "==> ", "-> "].iter().any(|op| after.starts_with(op));
    2 * depth + if is_joint { 0 } else { 3 }
}

/// A formula or a list. It breaks between items, and outside brackets if it can.
pub fn formula(text: &str, width: usize) -> Vec<&str> {
    lines(text, width, formula_penalty, |depth, letter| match letter {
        '(' | '[' | '{' => depth + 1,
        ')' | ']' | '}' => depth.saturating_sub(1),
        _ => depth,
    })
}

/// A paragraph. It breaks outside backquotes if it can.
pub fn prose(text: &str, width: usize) -> Vec<&str> {
    lines(text, width, |_, _, depth| depth, |depth, letter| depth ^ usize::from(letter == '`'))
}

/// Each line ends at its last space of the least penalty. A word that is too long for a line stays whole.
fn lines(
    mut text: &str,
    width: usize,
    penalty: fn(&str, &str, usize) -> usize,
    nest: fn(usize, char) -> usize,
) -> Vec<&str> {
    let (mut lines, mut open) = (Vec::new(), 0);
    loop {
        let (mut column, mut depth, mut best) = (0, open, None);
        let indent = text.len() - text.trim_start().len();
        let overflows = text.char_indices().any(|(at, letter)| {
            if letter == ' ' && at > indent {
                // A line that is mostly empty is the last resort.
                let cost = (4 * column < width, penalty(&text[..at], &text[at + 1..], depth));
                best = best.filter(|(least, _, _)| *least < cost).or(Some((cost, at, depth)));
            }
            (column, depth) = (column + letter.width().unwrap_or(0), nest(depth, letter));
            column > width && best.is_some()
        });
        let Some((_, at, depth)) = best.filter(|_| overflows) else { break };
        lines.push(&text[..at]);
        (text, open) = (&text[at + 1..], depth);
    }
    lines.push(text);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_items_and_lose_nothing() {
        let text = "+edge(Node1, Node2), x = 1, long_name_of_a_variable = 2";
        assert_eq!(formula(text, 30), ["+edge(Node1, Node2), x = 1,", "long_name_of_a_variable = 2"]);
        assert_eq!(prose("it sees `a b c` first", 12), ["it sees", "`a b c`", "first"]);
        (0..60).for_each(|width| assert_eq!(formula(text, width).join(" "), text));
    }
}
