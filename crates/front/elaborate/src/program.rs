//! A program's declarations, its start-up code, and the control-flow graph as it is being built.

use twinproof_model::program::{EventType, Instruction, Location, MAX_LISTED_VALUES, Target, Variable};
use twinproof_model::{Expr, Program, System, SystemKind, Type, VarId};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind, StatementKind};

use crate::items::{ItemId, Kind, Meaning};
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

/// How many scalars the variables of a program may have in all, with a set of locals for each call of a procedure.
const MAX_SCALARS: usize = 1 << 22;

/// How many labels the events of a program may have in all, not counting events with too many values to list.
const MAX_LABELS: u64 = 1 << 24;

fn listed_labels(event: &EventType) -> u64 {
    let count = event.parameters.iter().try_fold(1u64, |count, ty| count.checked_mul(ty.cardinality()?));
    count.filter(|count| *count <= MAX_LISTED_VALUES).unwrap_or(0)
}

/// The successor of an instruction that is not known yet: its location, and which of its successors it is.
pub type Exit = (Location, usize);

/// Stands for a successor until it is known.
pub const LATER: Location = usize::MAX;

#[derive(Default)]
pub struct Builder {
    pub variables: Vec<Variable>,
    code: Vec<(Instruction, Span)>,
    /// These lead to whatever instruction is added next.
    pub exits: Vec<Exit>,
    /// The innermost loop last. Those of a caller are out of sight.
    pub loops: Vec<Loop>,
    /// The procedures that are being expanded, the innermost last.
    pub calls: Vec<Call>,
}

#[derive(Default)]
pub struct Loop {
    pub breaks: Vec<Exit>,
    pub continues: Vec<Exit>,
}

pub struct Call {
    pub procedure: ItemId,
    pub result: Option<Target>,
    pub returns: Vec<Exit>,
}

impl Builder {
    pub fn next_location(&self) -> Location {
        self.code.len()
    }

    /// Makes the open exits lead to a location.
    pub fn jump(&mut self, to: Location) {
        for (location, successor) in self.exits.drain(..) {
            *self.code[location].0.successors_mut()[successor] = to;
        }
    }

    /// Adds an instruction, whose first successor is then the open exit.
    pub fn add(&mut self, instruction: Instruction, span: Span) -> Location {
        let location = self.next_location();
        self.jump(location);
        self.exits.extend((!instruction.successors().is_empty()).then_some((location, 0)));
        self.code.push((instruction, span));
        location
    }

    /// Adds a test. The open exit is where it holds, and the one returned where it does not.
    pub fn branch(&mut self, condition: Expr) -> Exit {
        let span = condition.span();
        (self.add(Instruction::Branch { condition, then: LATER, otherwise: LATER }, span), 1)
    }

    pub fn assign(&mut self, target: &Target, value: Option<Expr>, span: Span) {
        let target = target.clone();
        self.add(
            match value {
                Some(value) => Instruction::Assign { target, value, next: LATER },
                None => Instruction::Havoc { target, next: LATER },
            },
            span,
        );
    }

    /// A new local. One that the model does not name has the empty name.
    pub fn local(&mut self, name: &str, ty: &Type, span: Span) -> Target {
        self.variables.push(Variable::new(name, ty.clone(), true, span));
        Target { variable: self.variables.len() - 1, indices: Vec::new(), ty: ty.clone() }
    }
}

impl<'a> Elaborator<'a, '_> {
    pub fn program(&mut self, name: &ast::Name, written: &'a ast::Program, id: ItemId) -> Checked<System> {
        let (scope, mut builder, mut initializers) = (Scope::inside(Some(id)), Builder::default(), Vec::new());
        let leading =
            written.statements.iter().take_while(|statement| matches!(statement.kind, StatementKind::Assume(_)));
        let (assumptions, body) = written.statements.split_at(leading.count());
        let mut is_sound = Ok(());
        for declaration in &written.declarations {
            if let DeclarationKind::Variable(ty, value) = &declaration.kind {
                let (ty, ast::Name { text, span }) = (self.ty(ty, &scope), &declaration.name);
                let value = value.as_ref().filter(|value| value.as_name() != Some("any"));
                let value =
                    ty.clone().and_then(|ty| value.map(|value| self.first_value(value, &ty, body, &scope)).transpose());
                builder.variables.push(Variable::new(text, ty.unwrap_or(Type::Bool), false, *span));
                is_sound = is_sound.and(value.as_ref().map(drop).map_err(|reported| *reported));
                initializers.push(value.unwrap_or(None));
            }
        }
        let mut is_started = vec![None; initializers.len()];
        is_sound = is_sound.and(
            all((0..initializers.len()).map(|v| self.initialize(v, &initializers, &mut is_started, &mut builder)))
                .map(drop),
        );

        is_sound = is_sound.and(self.block(assumptions, &mut builder, &scope));
        builder.add(Instruction::Start { next: LATER }, name.span);
        is_sound = is_sound.and(self.block(body, &mut builder, &scope));
        builder.add(Instruction::End, name.span);

        // A procedure that nobody calls is checked all the same.
        for item in self.items.owned_by(Some(id), Kind::Function).collect::<Vec<_>>() {
            if let Ok(Meaning::Written(procedure @ DeclarationKind::Procedure { .. })) = self.meaning(item) {
                let mut unused = Builder::default();
                is_sound = is_sound.and(self.expand_procedure(procedure, item, None, &mut unused, &scope).map(drop));
            }
        }
        let events: Vec<ItemId> = self.items.owned_by(Some(id), Kind::Event).collect();
        let events = all(events.into_iter().map(|item| match self.meaning(item)? {
            Meaning::Event(_, event) => Ok(event),
            _ => unreachable!("it is of the kind that was asked for"),
        }))?;
        is_sound?;
        if builder.variables.iter().map(|variable| variable.ty.scalar_count()).sum::<usize>() > MAX_SCALARS {
            return self
                .fail(name.span, format!("the variables of a program hold at most {MAX_SCALARS} values in all"));
        } else if events.iter().map(listed_labels).sum::<u64>() > MAX_LABELS {
            return self.fail(name.span, format!("the events of a program have at most {MAX_LABELS} labels in all"));
        }
        self.spend(events.iter().map(listed_labels).sum())?;
        let system =
            System::new(&name.text, SystemKind::Program(Program::new(builder.variables, events, builder.code).into()));
        self.owners.insert(&system, id);
        Ok(system)
    }

    /// First values are computed before all statements, wherever they are written.
    fn first_value(
        &mut self,
        written: &'a ast::Expr,
        ty: &Type,
        body: &[ast::Statement],
        scope: &Scope<'a>,
    ) -> Checked<Expr> {
        let value = self.typed(written, ty, scope)?;
        let Some(earlier) = body.first().filter(|first| first.span.start < written.span.start && value.reads_state())
        else {
            return Ok(value);
        };
        let error = Diagnostic::new(written.span, "it is unclear when this first value is read");
        let error = error.label(earlier.span, "a first value is computed before this statement");
        Err(self.report(error.help(
            "for the value at the start move the `var` before all statements; for the value here assign it, or write `let`",
        )))
    }

    /// Gives a variable its first value, after the variables that this reads. `Some(false)` marks those under way.
    fn initialize(
        &mut self,
        variable: VarId,
        values: &[Option<Expr>],
        is_started: &mut [Option<bool>],
        builder: &mut Builder,
    ) -> Checked<()> {
        let Variable { name, ty, span, .. } = builder.variables[variable].clone();
        match is_started[variable] {
            Some(false) => return self.fail(span, format!("the first value of `{name}` depends on itself")),
            Some(true) => return Ok(()),
            None => is_started[variable] = Some(false),
        }
        let mut reads = Vec::new();
        values[variable].iter().for_each(|value| value.for_each_variable(&mut |_, read| reads.push(read)));
        let earlier = self.nested(span, |this| {
            reads.into_iter().try_for_each(|read| this.initialize(read, values, is_started, builder))
        });
        builder.assign(&Target { variable, indices: Vec::new(), ty }, values[variable].clone(), span);
        is_started[variable] = Some(true);
        earlier
    }
}
