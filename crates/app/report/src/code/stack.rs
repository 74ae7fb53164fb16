//! Where an instruction is: its line, the functions that it was inlined into, and the calls under way.

use twinproof_checker::code::Leak;
use twinproof_harness::variable_near;
use twinproof_model::wording::a_few;
use twinproof_source::Diagnostic;

use super::Teller;

pub(super) struct Frame {
    function: Option<String>,
    pub line: Option<(String, usize)>,
    /// Its file and its address in that.
    binary: Option<String>,
    /// How it is related to the frame before it.
    relation: &'static str,
}

impl Frame {
    /// "`f` at f.c:3", or as much of that as is known.
    fn text(&self, quote: &str) -> String {
        let place = self.line.as_ref().map(|(file, line)| format!("{file}:{line}")).or(self.binary.clone());
        let function = self.function.as_ref().map(|function| format!("{quote}{function}{quote}"));
        function.into_iter().chain(place).collect::<Vec<_>>().join(" at ")
    }
}

impl Teller<'_> {
    /// The innermost frame first.
    pub(super) fn stack(&self, instruction: u64, calls: &[u64]) -> Vec<Frame> {
        let mut stack = Vec::new();
        for &address in [instruction].iter().chain(calls) {
            let mut relation = if stack.is_empty() { "in" } else { "called from" };
            if let Some(place) = self.harness.place(address) {
                let line = Some((self.sources.get(place.span.file).name.clone(), self.sources.line(place.span)));
                stack.push(Frame { function: Some(self.subject.name().into()), line, binary: None, relation });
            }
            for frame in self.harness.task.image.code.frames(address) {
                let line = frame.file.zip(frame.line.filter(|line| *line > 0).map(|line| line as usize));
                let binary = frame.binary.map(|(file, offset)| format!("{file}+{offset:#x}"));
                stack.push(Frame { function: frame.function, line, binary, relation });
                relation = "inlined into";
            }
        }
        stack
    }

    /// "in `f` at f.c:3", with the nearest caller that has a line if that has none.
    pub(super) fn whereabouts(&self, instruction: u64, calls: &[u64]) -> String {
        let stack = self.stack(instruction, calls);
        let Some(first) = stack.first() else { return format!("at {instruction:#x}") };
        let own = match &first.line {
            Some((file, line)) if self.harness.place(instruction).is_some() => format!("at {file}:{line}"),
            _ => format!("{} {}", if first.function.is_some() { "in" } else { "at" }, first.text("`")),
        };
        match stack.iter().find(|frame| frame.line.is_some()).filter(|_| first.line.is_none()) {
            Some(caller) => format!("{own} (called from {})", caller.text("`")),
            None => own,
        }
    }

    fn binary_address(&self, instruction: u64) -> Option<String> {
        self.stack(instruction, &[]).into_iter().next()?.binary
    }

    /// The instruction or the line that leaks, its stack, and the other instructions of its line that leak.
    pub(super) fn details(&self, leak: &Leak, others: &[&Leak]) -> Vec<String> {
        if let Some(place) = self.harness.place(leak.instruction) {
            let line = self.sources.line(place.span);
            let text = self.sources.get(place.span.file).text.lines().nth(line - 1).unwrap_or_default().trim();
            return vec![format!("{line} | {text}")];
        }
        let instruction = self.harness.task.image.code.instruction(leak.instruction);
        let instruction = self.binary_address(leak.instruction).zip(instruction).map(|(at, it)| format!("{at}: {it}"));
        let stack = self.stack(leak.instruction, &leak.calls);
        let stack = stack.iter().map(|frame| format!("{} {}", frame.relation, frame.text("")));
        let offset = |at: String| at.rsplit('+').next().unwrap_or_default().to_owned();
        let others: Vec<_> = others.iter().filter_map(|it| self.binary_address(it.instruction).map(offset)).collect();
        let others = (!others.is_empty()).then(|| format!("this line also leaks at {}", a_few(others)));
        instruction.into_iter().chain(stack).chain(others).collect()
    }

    /// By the variable or the file that it lies in, if there is one.
    pub(super) fn address(&self, address: u64) -> String {
        let variable = self.subject.pairs().and_then(|pairs| variable_near(pairs.program(), address));
        let variable = variable.map(|(variable, offset, _)| format!("&{}{offset:+}", variable.name));
        let in_file = || Some(self.binary_address(address)?.rsplit('/').next()?.to_owned());
        variable.or_else(in_file).unwrap_or_else(|| format!("{address:#x}"))
    }

    /// A clause with an instruction as its subject.
    pub fn obstacle(&self, instruction: u64, calls: &[u64], predicate: &str) -> String {
        let subject = match self.harness.task.image.code.instruction(instruction) {
            _ if self.harness.place(instruction).is_some() => "the statement".into(),
            Some(text) if !predicate.contains(&text) => format!("the instruction `{text}`"),
            _ => "the code".into(),
        };
        format!("{subject} {} {predicate}", self.whereabouts(instruction, calls))
    }

    /// The error for a fault, which names the variable next to an address that it speaks of.
    pub fn fault(&self, instruction: u64, predicate: &str) -> Diagnostic {
        let mut error =
            Diagnostic::unplaced(format!("a run has a fault: {}", self.obstacle(instruction, &[], predicate)));
        error.labels.extend(self.harness.place(instruction).map(|place| (place.span, "a run gets here".into())));
        let words = predicate.split(|it: char| !it.is_ascii_alphanumeric());
        let mut addresses = words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        match addresses.find_map(|address| variable_near(self.subject.pairs()?.program(), address)) {
            Some((variable, offset, size)) => {
                let remark =
                    format!("`{}` has {size} bytes, and the access starts at its byte {offset}", variable.name);
                error
                    .label(variable.span, remark)
                    .help("make it as large as the code expects, or pass a shorter length")
            }
            None => error,
        }
    }
}
