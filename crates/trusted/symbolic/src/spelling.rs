//! That an event system cannot spell a word, as a trace formula about one program. The program makes the steps of the
//! whole composition, one in each turn, and follows the word.

use twinproof_model::program::{EventType, Instruction, Location, Target, Variable};
use twinproof_model::{
    Automaton, BinaryOp, EventSet, Expr, ExprKind, Halt, Label, Numbered, Program, Quantifier, SILENT, System,
    SystemKind, TraceFormula, Type, Value, canonical, event_name,
};
use twinproof_source::Span;

use crate::automaton::require_small;
use crate::plant::{Sight, read_values};

/// The letters in order, with silent steps and free events before, between and after them.
pub struct Word {
    pub letters: Vec<Label>,
    pub free: EventSet,
    /// Events are free once so many letters have been read.
    pub free_from: usize,
}

/// The variables that say which step a turn makes.
struct Turn {
    /// How many letters have been read, or -1 during the set-up.
    position: Expr,
    /// 0 for a silent step, then one for each of `declared`, then one for each of `others`.
    kind: Expr,
    /// 0 for a step in sight, the number of the operator that hides it, or of the part whose silent step it is.
    scope: Expr,
    /// The events of the programs, each with the variables for its values.
    declared: Vec<(EventType, Vec<Expr>)>,
    /// The labels that only automata have.
    others: Numbered<String>,
}

/// Where a turn goes on.
enum Next {
    /// By choosing a step that reads no letter.
    Wait,
    /// By making the step that has been chosen.
    Step,
}

#[derive(Default)]
struct Writer {
    variables: Vec<Variable>,
    code: Vec<Instruction>,
    scopes: usize,
}

fn number(number: impl Into<i128>) -> Expr {
    Expr::constant(Value::int(number.into()), Type::Int, Span::default())
}

fn is(variable: &Expr, value: usize) -> Expr {
    variable.relate(BinaryOp::Equal, &number(value as u64))
}

fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::join(BinaryOp::And, &Vec::from_iter(conditions), Span::default())
}

fn any(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::join(BinaryOp::Or, &Vec::from_iter(conditions), Span::default())
}

fn target(variable: &Expr) -> Target {
    let ExprKind::Variable { variable: id, .. } = variable.kind() else { unreachable!("it is a variable") };
    Target { variable: *id, indices: Vec::new(), ty: variable.ty().clone() }
}

impl Word {
    /// No event is ever free.
    pub fn exactly(letters: Vec<Label>) -> Self {
        Self { letters, free: EventSet::of([]), free_from: usize::MAX }
    }

    /// It holds if the system has no run that spells the word.
    pub fn exclusion(&self, system: &System) -> Result<TraceFormula, Halt> {
        let mut writer = Writer::default();
        let turn = Turn::new(system, &mut writer)?;
        let Turn { position, kind, scope, declared, .. } = &turn;
        let reads = writer.variable(Type::Int);
        writer.assign(position, number(-1));
        // Where no step can come between two letters, the position is a constant and most tests fold.
        let is_free = turn.is_in(&self.free)?;
        let (has_free, has_silent) = (is_free.known_value().is_none(), has_silent_steps(system));

        // Each position is observed at a place of its own, and so has an invariant of its own.
        let (head, count) = (writer.code.len(), self.letters.len());
        let (mut turns, leaves) = (Vec::new(), writer.bisect(position, -1, count as i64));
        for (read, test) in (0..=count).zip(&leaves[1..]) {
            *writer.code[*test].successors_mut()[0] = writer.code.len();
            writer.add(|next| Instruction::Observe { next });
            if let Some(letter) = self.letters.get(read) {
                let unknown = || Halt::Unsupported(format!("the values of `{letter}` cannot be read"));
                let letter = turn
                    .naming(letter)
                    .or_else(|| (!system.has_event(letter)).then(|| vec![(kind.clone(), number(-1))]));
                let letter = letter.ok_or_else(unknown)?;
                let may_wait = has_silent || has_free && read >= self.free_from;
                turns.extend(may_wait.then_some((writer.code.len(), Next::Wait)));
                writer.add(|next| Instruction::Choose(if may_wait { vec![next, next] } else { vec![next] }));
                letter.into_iter().for_each(|(variable, value)| writer.assign(&variable, value));
                writer.assign(scope, number(0));
                turns.push((writer.code.len(), Next::Step));
                writer.assign(&reads, number(1));
            } else {
                writer.code.push(Instruction::End);
            }
        }
        *writer.code[leaves[0]].successors_mut()[0] = writer.code.len();
        writer.add(|next| Instruction::Observe { next });
        turns.push((writer.code.len(), Next::Step));
        writer.assign(&reads, number(1));

        let waiting = writer.code.len();
        for variable in [kind, scope].into_iter().chain(declared.iter().flat_map(|(_, values)| values)) {
            writer.add(|next| Instruction::Havoc { target: target(variable), next });
        }
        let is_free = all([position.relate(BinaryOp::AtLeast, &number(self.free_from as u64)), is_free]);
        let condition = any([is(scope, 0).negated(), is_free]);
        writer.add(|next| Instruction::Assume { condition, next });
        writer.assign(&reads, number(0));
        for (at, next) in turns {
            let to = if let Next::Wait = next { waiting } else { writer.code.len() };
            *writer.code[at].successors_mut().pop().expect("it goes on") = to;
        }

        let condition = any(writer.steps(system, is(scope, 0), &turn)?);
        writer.add(|next| Instruction::Assume { condition, next });
        let value = Expr::new(ExprKind::Binary(BinaryOp::Add, position.clone(), reads), Type::Int, Span::default());
        writer.add(|_| Instruction::Assign { target: target(position), value, next: head });

        let code = writer.code.into_iter().map(|instruction| (instruction, Span::default())).collect();
        let program = SystemKind::Program(Program::new(writer.variables, Vec::new(), code).into());
        let run = Quantifier::new(true, "", System::new(system.name(), program), 0, Span::default());
        Ok(TraceFormula::always(vec![run], position.relate(BinaryOp::Less, &number(count as u64))))
    }
}

fn has_silent_steps(system: &System) -> bool {
    match system.kind() {
        SystemKind::Parallel(members) => members.iter().any(has_silent_steps),
        SystemKind::Automaton(automaton) => automaton.graph.has_silent_edges(),
        _ => system.code().is_none_or(|program| program.has(|it| matches!(it, Instruction::Emit { event: None, .. }))),
    }
}

impl Turn {
    fn new(system: &System, writer: &mut Writer) -> Result<Self, Halt> {
        let [position, kind, scope] = [(); 3].map(|()| writer.variable(Type::Int));
        let mut turn = Self { position, kind, scope, declared: Vec::new(), others: Numbered::default() };
        let parts = system.parts();
        for event in parts.iter().filter_map(|part| part.code()).flat_map(|program| &program.events) {
            match turn.declared.iter().find(|(other, _)| other.name == event.name) {
                Some((other, _)) if other.parameters == event.parameters => {}
                Some(_) => return Err(Halt::Unsupported(format!("`{}` is declared with different types", event.name))),
                None => {
                    let values = event.parameters.iter().map(|ty| writer.variable(ty.clone())).collect();
                    turn.declared.push((event.clone(), values));
                }
            }
        }
        for label in system.automata().into_iter().flat_map(|automaton| automaton.events.audible()) {
            if label.contains('|') {
                return Err(Halt::Unsupported(format!("`{label}` is a multi-action")));
            }
            turn.others.extend(turn.naming(label).is_none().then(|| canonical(label).into_owned()));
        }
        Ok(turn)
    }

    fn sets_up(&self) -> Expr {
        self.position.relate(BinaryOp::Less, &number(0))
    }

    fn has(&self, event: &str, values: &[Expr]) -> Expr {
        let number = self.declared.iter().position(|(declared, _)| declared.name == event).expect("it is declared");
        let same = self.declared[number].1.iter().zip(values).map(|(own, given)| own.relate(BinaryOp::Equal, given));
        all([is(&self.kind, 1 + number)].into_iter().chain(same))
    }

    /// The values of the variables at a step with this label, if a part has it.
    fn naming(&self, label: &str) -> Option<Vec<(Expr, Expr)>> {
        let kind = |kind: usize| (self.kind.clone(), number(1 + kind as u64));
        let declared = self.declared.iter().enumerate().find(|(_, (event, _))| event.name == event_name(label));
        match declared.and_then(|(at, (event, variables))| Some((at, variables, read_values(event, label)?))) {
            Some((at, variables, values)) => {
                let pair =
                    |(it, value): (&Expr, Value)| (it.clone(), Expr::constant(value, it.ty().clone(), Span::default()));
                Some([kind(at)].into_iter().chain(variables.iter().zip(values).map(pair)).collect())
            }
            None => Some(vec![kind(self.declared.len() + self.others.get_index_of(&*canonical(label))?)]),
        }
    }

    /// That the step has this label.
    fn is(&self, label: &str) -> Expr {
        any(self.naming(label).map(|pairs| all(pairs.iter().map(|(own, value)| own.relate(BinaryOp::Equal, value)))))
    }

    fn is_in(&self, set: &EventSet) -> Result<Expr, Halt> {
        let mut cases =
            Vec::from_iter(self.others.iter().filter(|label| set.contains(label)).map(|label| self.is(label)));
        for (event, values) in &self.declared {
            let sight = Sight::of(event, set)?;
            if !sight.sees_some() {
                continue;
            }
            let is_exception = sight.is_exception(event, values, Span::default());
            cases.push(all([
                self.has(&event.name, &[]),
                if sight.usually { is_exception.negated() } else { is_exception },
            ]));
        }
        Ok(any(cases))
    }
}

impl Writer {
    /// Only the first is a state variable.
    fn variable(&mut self, ty: Type) -> Expr {
        self.variables.push(Variable::new("", ty.clone(), !self.variables.is_empty(), Span::default()));
        Expr::new(ExprKind::Variable { part: 0, variable: self.variables.len() - 1 }, ty, Span::default())
    }

    /// Adds an instruction, given the place after it.
    fn add(&mut self, instruction: impl FnOnce(Location) -> Instruction) {
        self.code.push(instruction(self.code.len() + 1));
    }

    fn assign(&mut self, variable: &Expr, value: Expr) {
        self.add(|next| Instruction::Assign { target: target(variable), value, next });
    }

    /// Tests a variable that lies between these limits, and gives for each value a jump that is yet to be aimed.
    fn bisect(&mut self, variable: &Expr, low: i64, high: i64) -> Vec<Location> {
        let (test, middle) = (self.code.len(), (low + high).div_euclid(2));
        if low == high {
            self.assign(variable, number(low));
            return vec![test];
        }
        let condition = variable.relate(BinaryOp::AtMost, &number(middle));
        self.add(|next| Instruction::Branch { condition, then: next, otherwise: next });
        let lower = self.bisect(variable, low, middle);
        *self.code[test].successors_mut()[1] = self.code.len();
        [lower, self.bisect(variable, middle + 1, high)].concat()
    }

    /// Writes the steps of a system, which takes part in its events where it `is_asked`. Gives when each part moves.
    fn steps(&mut self, system: &System, is_asked: Expr, turn: &Turn) -> Result<Vec<Expr>, Halt> {
        self.scopes += 1;
        let is_own = is(&turn.scope, self.scopes);
        let has_event = match system.kind() {
            SystemKind::Parallel(members) => {
                let each = members.iter().map(|member| self.steps(member, is_asked.clone(), turn));
                return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
            }
            SystemKind::Hide(inner, hidden) => {
                let is_asked = ExprKind::If(turn.is_in(hidden)?, is_own, is_asked);
                return self.steps(inner, Expr::new(is_asked, Type::Bool, Span::default()), turn);
            }
            SystemKind::Automaton(automaton) => any(automaton.events.audible().map(|label| turn.is(label))),
            _ if let Some(program) = system.code() => {
                any(program.events.iter().map(|event| turn.has(&event.name, &[])))
            }
            _ => return Err(Halt::Unsupported(format!("`{}` is no plain composition", system.name()))),
        };
        let moves = any([turn.sets_up(), all([is_own, is(&turn.kind, 0)]), all([is_asked, has_event])]);
        let test = self.code.len();
        self.add(|next| Instruction::Branch { condition: moves.clone(), then: next, otherwise: next });
        match system.automaton() {
            Some(automaton) => self.automaton(automaton, turn)?,
            None => self.program(system.code().expect("it was asked"), turn),
        }
        *self.code[test].successors_mut()[1] = self.code.len();
        Ok(vec![moves])
    }

    fn automaton(&mut self, automaton: &Automaton, turn: &Turn) -> Result<(), Halt> {
        require_small(&automaton.graph)?;
        let [state, later] = [(); 2].map(|()| self.variable(Type::Int));
        let starts = any(automaton.graph.initial.iter().map(|first| is(&later, *first as usize)));
        let edges = automaton.graph.transitions().map(|(from, edge)| {
            let label =
                if edge.label == SILENT { is(&turn.kind, 0) } else { turn.is(automaton.events.label(edge.label)) };
            all([is(&state, from as usize), label, is(&later, edge.target as usize)])
        });
        let condition = Expr::new(ExprKind::If(turn.sets_up(), starts, any(edges)), Type::Bool, Span::default());
        self.add(|next| Instruction::Havoc { target: target(&later), next });
        self.add(|next| Instruction::Assume { condition, next });
        self.assign(&state, later);
        Ok(())
    }

    /// The program goes on from where it paused, up to its next event.
    fn program(&mut self, program: &Program, turn: &Turn) {
        let paused = self.variable(Type::Int);
        let first_variable = self.variables.len();
        program.variables.iter().for_each(|variable| _ = self.variable(variable.ty.clone()));
        let is_pause =
            |instruction: &Instruction| matches!(instruction, Instruction::Start { .. } | Instruction::Emit { .. });
        let pauses: Vec<Location> = program.locations_of(is_pause).collect();
        let resumes = |pause: Location| program.instructions[pause].successors()[0];

        let first = self.code.len() + pauses.len();
        let exits = first + program.instructions.len();
        for (number, &pause) in (1..).zip(&pauses) {
            let condition = is(&paused, number);
            self.add(|otherwise| Instruction::Branch { condition, then: first + resumes(pause), otherwise });
        }
        for (at, instruction) in program.instructions.iter().enumerate() {
            let mut own = instruction.renumbered(&|variable| first_variable + variable);
            own.successors_mut().into_iter().for_each(|next| *next += first);
            let goes_on = |condition, next| Instruction::Assume { condition, next };
            let exit = || exits + pauses.partition_point(|pause| *pause < at);
            self.code.push(match own {
                Instruction::Start { .. } => goes_on(all([]), exit()),
                Instruction::Emit { event: None, .. } => goes_on(is(&turn.kind, 0), exit()),
                Instruction::Emit { event: Some(event), values, .. } => {
                    goes_on(turn.has(&program.events[event].name, &values), exit())
                }
                Instruction::Observe { next } => goes_on(all([]), next),
                other => other,
            });
        }
        for pause in 1..=pauses.len() {
            self.add(|_| Instruction::Assign {
                target: target(&paused),
                value: number(pause as u64),
                next: exits + pauses.len(),
            });
        }
    }
}
