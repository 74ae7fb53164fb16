//! The moves of a formula's game, read off the plain interpreter.

use twinproof_budget::Budget;

use super::{ATTACKER, Formula, NodeId, Selector, continuations, nth_tuple};
use crate::game::{Player, Priority};
use crate::{Halt, Interpreter, Label, State, Value, evaluate};

/// The default is the start, where the attacker has yet to choose the initial states.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub node: Option<NodeId>,
    /// For each copy, in the numbers of its interpreter.
    pub states: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Move {
    /// The copy that it moves, and by which event.
    pub step: Option<(usize, Label)>,
    pub to: Position,
}

/// Who must move, and how they can.
#[derive(Clone, Debug)]
pub struct Turn {
    pub owner: Player,
    pub priority: Priority,
    pub moves: Vec<Move>,
    /// Which of the node's tests leaves them no move, if one does.
    pub lost_to: Option<usize>,
}

/// All that the formula can learn of a copy's state at once: what it reads, and where each selector leads.
pub type Outlook = (Vec<Value>, Vec<(Selector, u32)>);

pub struct Referee<'a> {
    pub formula: &'a Formula,
    /// For each copy, the states that the attacker may start it in.
    pub initial: Vec<Vec<u32>>,
    systems: Vec<Interpreter>,
    system_of: Vec<usize>,
    /// For each copy and each event met so far, its selectors.
    selectors: Vec<Vec<Vec<Selector>>>,
    budget: Budget,
}

impl<'a> Referee<'a> {
    pub fn new(formula: &'a Formula, budget: &Budget) -> Result<Self, Halt> {
        let (systems, system_of) = formula.systems();
        let mut systems: Vec<_> = systems.into_iter().map(|system| Interpreter::new(system, budget)).collect();
        let initial = systems.iter_mut().map(Interpreter::initial).collect::<Result<Vec<_>, _>>()?;
        let initial = system_of.iter().map(|&system| initial[system].clone()).collect();
        let selectors = vec![Vec::new(); system_of.len()];
        Ok(Self { formula, initial, systems, system_of, selectors, budget: budget.clone() })
    }

    pub fn system(&mut self, actor: usize) -> &mut Interpreter {
        &mut self.systems[self.system_of[actor]]
    }

    pub fn state(&self, actor: usize, state: u32) -> State {
        self.systems[self.system_of[actor]].state(state)
    }

    /// Only the states of the copies that the node needs are looked at.
    pub fn turn(&mut self, position: &Position) -> Result<Turn, Halt> {
        let Some(node) = position.node.map(|node| self.formula.node(node)) else { return self.first_turn() };
        let mut turn = Turn { owner: node.owner, priority: node.priority, moves: Vec::new(), lost_to: None };
        node.needs.ones().try_for_each(|actor| self.meet(actor, position.states[actor]))?;
        for (place, test) in node.tests.iter().enumerate() {
            let state_of = |actor: usize| self.systems[self.system_of[actor]].valuation(position.states[actor]);
            if test.holds(&self.formula.actors, state_of)? {
                return Ok(Turn { owner: node.owner.opponent(), lost_to: Some(place), ..turn });
            }
        }
        let at = |node| Position { node: Some(node), states: position.states.clone() };
        turn.moves.extend(node.jumps.iter().map(|&next| Move { step: None, to: at(next) }));
        for (actor, modalities) in node.movers() {
            let system = &mut self.systems[self.system_of[actor]];
            for edge in system.edges(position.states[actor])?.to_vec() {
                for next in continuations(modalities, &self.selectors[actor][edge.label as usize]) {
                    let mut to = at(next);
                    to.states[actor] = edge.target;
                    turn.moves.push(Move { step: Some((actor, system.events().label(edge.label).clone())), to });
                }
            }
        }
        Ok(turn)
    }

    fn first_turn(&self) -> Result<Turn, Halt> {
        let mut moves = Vec::new();
        while let Some(states) = nth_tuple(&self.initial, moves.len()) {
            self.budget.check()?;
            moves.push(Move { step: None, to: Position { node: Some(self.formula.root), states } });
        }
        Ok(Turn { owner: ATTACKER, priority: 0, moves, lost_to: None })
    }

    /// Has the interpreter work out a state, and sorts the events that turn up.
    fn meet(&mut self, actor: usize, state: u32) -> Result<(), Halt> {
        self.system(actor).edges(state)?;
        let (events, known) = (self.systems[self.system_of[actor]].events(), &mut self.selectors[actor]);
        let new = (known.len()..events.count()).map(|event| events.label(event as u32));
        known.extend(new.map(|label| self.formula.actors[actor].selectors_of(label)));
        Ok(())
    }

    pub fn outlook(&mut self, actor: usize, state: u32) -> Result<Outlook, Halt> {
        self.meet(actor, state)?;
        let (system, selectors) = (&mut self.systems[self.system_of[actor]], &self.selectors[actor]);
        let read =
            self.formula.actors[actor].readings.iter().map(|reading| evaluate(reading, &system.valuation(state)));
        let read = read.collect::<Result<_, _>>()?;
        let edges = system.edges(state)?.iter();
        let steps =
            edges.flat_map(|edge| selectors[edge.label as usize].iter().map(|&selector| (selector, edge.target)));
        Ok((read, steps.collect()))
    }
}
