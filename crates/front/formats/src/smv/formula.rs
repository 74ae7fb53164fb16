//! HyperLTL formulas over NuSMV models, in the dialects of three tools.

use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::{Ending, Expr, ExprKind, Quantifier, System, TraceFormula, Type, Value};
use twinproof_source::{Diagnostic, FileId, Span};

use super::Read;
use super::grammar::Grammar;
use super::lexer::Kind;
use super::modules::unsupported;
use super::names::use_of;
use super::terms::{Form, Parser, Term};
use super::values::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `forall A. G {"x"_A = 1}`
    AutoHyper,
    /// `Forall A . G(x[A] = 1)`
    HyperQb,
    /// `forall A. G (x[A] = 1)`
    HyperLasso,
}

impl Dialect {
    /// The dialect of a file with this extension, in lower case, if it holds a formula. Two tools use `.hq`, and only
    /// HyperQB starts its quantifiers with a capital.
    pub fn of(extension: &str, text: &str) -> Option<Self> {
        let is_capital = |line: &&str| ["Forall", "Exists"].iter().any(|word| line.trim_start().starts_with(word));
        match extension {
            "hq" if text.split(['\n', '\r']).any(|line| is_capital(&line)) => Some(Self::HyperQb),
            "hq" | "ah" => Some(Self::AutoHyper),
            "hp" => Some(Self::HyperLasso),
            _ => None,
        }
    }
}

/// The n-th quantifier ranges over the n-th of `models`, or each over the only one.
pub fn read_formula(file: FileId, text: &str, dialect: Dialect, models: &[System]) -> Result<TraceFormula, Diagnostic> {
    let (grammar, [forall, exists]) = match dialect {
        Dialect::AutoHyper => (Grammar::AutoHyper, ["forall", "exists"]),
        Dialect::HyperQb => (Grammar::HyperQb, ["Forall", "Exists"]),
        Dialect::HyperLasso => (Grammar::HyperLasso, ["forall", "exists"]),
    };
    let (mut parser, mut runs) = (Parser::new(file, text, grammar)?, Vec::new());
    while [forall, exists].contains(&parser.peek().text) {
        runs.push((parser.advance().text == forall, parser.name()?));
        if !parser.eat(".") && dialect != Dialect::HyperLasso {
            return parser.expected("`.`");
        }
    }
    if matches!(parser.peek().text, "A" | "E") && parser.ahead(2).text == "." {
        let what = if dialect == Dialect::HyperQb { "trajectories" } else { "propositions" };
        return unsupported(parser.peek().span, &format!("a quantifier over {what}"));
    }
    let Some((_, last)) = runs.last() else { return parser.expected(&format!("`{forall}` or `{exists}`")) };
    if runs.len() > TraceFormula::MAX_RUNS {
        return Err(Diagnostic::new(last.span, format!("a formula names at most {} runs", TraceFormula::MAX_RUNS)));
    } else if (models.len() != 1 && models.len() != runs.len()) || models.iter().any(|model| model.machine().is_none())
    {
        let error = Diagnostic::new(
            last.span,
            format!("the formula has {} quantifiers, and the models do not fit", runs.len()),
        );
        return Err(error.help("give one `.smv` file, or one for each quantifier"));
    }
    let mut prefix: Vec<Quantifier> = Vec::new();
    for (first_part, (universal, name)) in runs.into_iter().enumerate() {
        if prefix.iter().any(|run| run.name == name.text) {
            return Err(Diagnostic::new(name.span, format!("there are two runs named `{}`", name.text)));
        }
        let system = models[first_part % models.len()].clone();
        prefix.push(Quantifier::new(universal, name.text, system, first_part, name.span));
    }
    let term = parser.term()?;
    if dialect == Dialect::HyperQb {
        refuse_glued_operators(&term, &prefix)?;
    }
    if parser.peek().kind != Kind::End {
        return parser.expected("an operator or the end of the formula");
    }
    let mut formula = TraceFormula::new(prefix, Vec::new(), Ltl::default(), Formula::TRUE, Ending::Stays);
    formula.body = Body(&mut formula).temporal(&term)?;
    Ok(formula)
}

/// HyperQB needs no space after an operator, so it reads `Fx[A]` as `F x[A]` even if the model declares `Fx`.
fn refuse_glued_operators(term: &Term, prefix: &[Quantifier]) -> Read<()> {
    if let (Form::Index, [base, Term { form: Form::Name(run), .. }]) = (term.form, &term.operands[..])
        && let Some(name) = spelt(base).filter(|name| name.starts_with(['G', 'F', 'X']))
        && let Some((program, machine)) = prefix.iter().find(|it| it.name == *run).and_then(|it| it.system.machine())
    {
        let rest = name.trim_start_matches(['G', 'F', 'X']);
        let variables = program.state_variables().iter().map(|variable| &variable.name);
        if variables.chain(machine.definitions.iter().map(|definition| &definition.name)).any(|known| known == rest) {
            let apart = format!("{} {rest}[{run}]", &name[..name.len() - rest.len()]);
            let error = Diagnostic::new(base.span, format!("`{name}` may be a name, but HyperQB reads `{apart}`"));
            return Err(error.help(format!("write `{apart}`, or give `{name}` another name in the model")));
        }
    }
    term.operands.iter().try_for_each(|operand| refuse_glued_operators(operand, prefix))
}

struct Body<'a>(&'a mut TraceFormula);

fn is_temporal(term: &Term) -> bool {
    matches!(term.form, Form::Prefix("G" | "F" | "X") | Form::Infix("U" | "W" | "M" | "R" | "V"))
        || term.operands.iter().any(is_temporal)
}

impl Body<'_> {
    fn temporal(&mut self, term: &Term) -> Read<Formula> {
        let (Form::Prefix(operator) | Form::Infix(operator), true) = (term.form, is_temporal(term)) else {
            let atom = self.condition(term)?;
            self.0.atoms.push(atom);
            return Ok(self.0.ltl.atom(self.0.atoms.len() - 1));
        };
        let operands = term.operands.iter().map(|operand| self.temporal(operand)).collect::<Read<Vec<_>>>()?;
        let ltl = &mut self.0.ltl;
        Ok(match (operator, &operands[..]) {
            ("!" | "~", &[a]) => !a,
            ("G", &[a]) => ltl.always(a),
            ("F", &[a]) => ltl.eventually(a),
            ("X", &[a]) => ltl.next(a),
            ("&", _) => ltl.all(&operands),
            ("|", _) => !ltl.all(&operands.iter().map(|a| !*a).collect::<Vec<_>>()),
            ("->", &[a, b]) => ltl.implies(a, b),
            ("<->" | "=", &[a, b]) => ltl.iff(a, b),
            ("xor" | "!=", &[a, b]) => !ltl.iff(a, b),
            ("U", &[a, b]) => ltl.until(a, b),
            ("W", &[a, b]) => ltl.unless(a, b),
            ("M", &[a, b]) => !ltl.unless(!a, !b),
            ("R" | "V", &[a, b]) => ltl.release(a, b),
            _ => {
                return Err(Diagnostic::new(
                    term.span,
                    format!("`{operator}` takes values, and not temporal formulas"),
                ));
            }
        })
    }

    fn variable(&self, name: &str, run: &str, span: Span) -> Read<Expr> {
        let Some(run) = self.0.prefix.iter().find(|known| known.name == run) else {
            return Err(Diagnostic::new(span, format!("there is no run named `{run}`")));
        };
        let (program, machine) = run.system.machine().expect("the models were checked");
        let variables = program.state_variables();
        if let Some(variable) = variables.iter().position(|variable| variable.name == name) {
            return Ok(Expr::new(
                ExprKind::Variable { part: run.first_part, variable },
                variables[variable].ty.clone(),
                span,
            ));
        }
        let definition = machine.definitions.iter().find(|definition| definition.name == name);
        definition.map(|definition| use_of(definition, run.first_part, span)).ok_or_else(|| {
            let known = variables.iter().map(|v| &v.name).chain(machine.definitions.iter().map(|d| &d.name));
            Diagnostic::new(span, format!("the model of `{}` does not declare `{name}`", run.name)).suggest(name, known)
        })
    }

    fn symbol(&self, name: &str, span: Span) -> Option<Expr> {
        let programs = self.0.prefix.iter().filter_map(|run| Some(run.system.machine()?.0));
        programs.flat_map(|program| program.state_variables()).find_map(|variable| {
            let Type::Enum(symbols) = &variable.ty else { return None };
            let position = symbols.variants.iter().position(|symbol| symbol == name)?;
            Some(Expr::constant(Value::int(position), variable.ty.clone(), span))
        })
    }
}

/// The full name that a path with constant indices spells.
fn spelt(term: &Term) -> Option<String> {
    Some(match (term.form, &term.operands[..]) {
        (Form::Name(name), _) => name.into(),
        (Form::Member(member), [base]) => format!("{}.{member}", spelt(base)?),
        (Form::Index, [base, Term { form: Form::Number(index), .. }]) => format!("{}[{index}]", spelt(base)?),
        _ => return None,
    })
}

impl<'m> Reader<'m> for Body<'_> {
    fn lookup(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        match (term.form, &term.operands[..]) {
            (Form::OfRun(name, run), _) => self.variable(name, run, term.span),
            (Form::Index, [base, Term { form: Form::Name(run), .. }]) if let Some(name) = spelt(base) => {
                self.variable(&name, run, term.span)
            }
            (Form::Name(name), _) if let Some(symbol) = self.symbol(name, term.span) => Ok(symbol),
            _ => Err(Diagnostic::new(term.span, "expected a variable of a run, as in `x[A]`")),
        }
    }

    fn trap(&mut self, _: String, span: Span) -> Read<Expr> {
        Err(Diagnostic::new(span, "in a formula, a `case` must end with `TRUE`"))
    }
}
