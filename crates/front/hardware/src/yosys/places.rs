//! From the places and the messages of Yosys back to the user's files.

use twinproof_source::{Diagnostic, FileId, Sources, Span};

use super::script::file_name;

pub struct Places<'a> {
    sources: &'a Sources,
    /// By the number of each file that Yosys was given, the user's, and where its lines start.
    files: Vec<(FileId, Vec<usize>)>,
}

/// The number at the start of a text, and the rest.
fn leading_number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

impl<'a> Places<'a> {
    pub fn new(sources: &'a Sources, files: &[FileId]) -> Self {
        let starts = |file| [0].into_iter().chain(sources.get(file).text.match_indices('\n').map(|(at, _)| at + 1));
        Self { sources, files: files.iter().map(|file| (*file, starts(*file).collect())).collect() }
    }

    fn prefix() -> String {
        file_name(0).trim_end_matches('0').to_owned()
    }

    /// The line of a place such as `file:3` or `file:3.1-4.7`. Its columns count after macros are expanded.
    fn line(&self, place: &str) -> Option<Span> {
        let (number, rest) = leading_number(place.split_once(&Self::prefix())?.1)?;
        let ((file, starts), (line, _)) = (self.files.get(number)?, leading_number(rest.strip_prefix(':')?)?);
        let start = *starts.get(line.checked_sub(1)?)?;
        let text = self.sources.get(*file).text[start..].lines().next().unwrap_or("");
        let start = start + text.len() - text.trim_start().len();
        Some(Span::new(*file, start..start + text.trim().len()))
    }

    /// Where a name is declared. Inside an instance, `src` also has the places of the instances around it.
    pub fn of(&self, src: &str, name: &str) -> Option<Span> {
        let own = name.rsplit('.').next().and_then(|last| last.split('[').next()).unwrap_or(name);
        let lines_covered = |place: &&str| {
            let (from, to) = place.rsplit(':').next()?.split_once('-')?;
            leading_number(to)?.0.checked_sub(leading_number(from)?.0)
        };
        let mut places: Vec<&str> = src.split('|').collect();
        places.sort_by_key(lines_covered);
        let lines = || places.iter().filter_map(|place| self.line(place));
        lines().find(|line| self.sources.text(*line).contains(own)).or_else(|| lines().next())
    }

    /// A text of Yosys with the user's names for files, and without its own marks on names.
    fn plain(&self, text: &str) -> String {
        let prefix = Self::prefix();
        let mut pieces = text.split(&prefix);
        let first = pieces.next().unwrap_or("").to_owned();
        let named =
            pieces.map(|piece| match leading_number(piece).and_then(|(at, rest)| Some((self.files.get(at)?, rest))) {
                Some(((file, _), rest)) => format!("{}{rest}", self.sources.get(*file).name),
                None => piece.to_owned(),
            });
        named.fold(first, |all, piece| all + &piece).replace("`\\", "`").replace("$abstract\\", "")
    }

    /// The error that a log ends with.
    pub fn error(&self, log: &str) -> Option<Diagnostic> {
        let (place, message) = log.lines().rev().find_map(|line| line.split_once("ERROR: "))?;
        let error = Diagnostic::unplaced(format!("Yosys: {}", self.plain(message.trim().trim_end_matches(['.', '!']))));
        let missing = message.strip_prefix("Module `\\").and_then(|rest| rest.split_once("' referenced in"));
        let place = self.line(place).or_else(|| self.line(message)).or_else(|| self.first_use(missing?.0));
        let error = place.into_iter().fold(error, |error, span| error.label(span, ""));
        Some(if missing.is_some() { error.help("give the file of that module too") } else { error })
    }

    /// The first line that starts with a name. Yosys gives no place for the instance of a module that it lacks.
    fn first_use(&self, name: &str) -> Option<Span> {
        self.files.iter().find_map(|(file, starts)| {
            let text = &self.sources.get(*file).text;
            let start = |line: &usize| text.len() - text[*line..].trim_start_matches([' ', '\t']).len();
            let is_use = |at: &usize| {
                text[*at..].strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '\t', '#', '\n']))
            };
            starts.iter().map(start).find(is_use).map(|at| Span::new(*file, at..at + name.len()))
        })
    }
}
