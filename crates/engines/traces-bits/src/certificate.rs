//! Writes the certificate that a query has no answer.
//!
//! It goes through the fixpoints a second time and keeps their sets. The search for the verdict cannot: sets that stay
//! alive change the order of the variables, and with it the attack.

use twinproof_bdd::{Bdd, Manager, Table};
use twinproof_budget::{Budget, Stop};
use twinproof_checker::absence::{
    self, Certificate, Confinement, Fate, Layer, Peel, Proof, Set, Strategy, Subset, Survey,
};
use twinproof_checker::runs::Runs;
use twinproof_encoding::{Automaton, Copy, Core, EMPTY, Encoded, Game, Process, Query, Whole};
use twinproof_model::{Halt, State, TraceFormula};

use crate::cases::{Case, Cases};
use crate::copying::winning_pairs;
use crate::duel::Duel;
use crate::game::winning;
use crate::paths::{Paths, Peeled};
use crate::race::{GIVES_UP, Method, race};
use crate::source::{Shape, Source, query};
use crate::subsets::Exploration;

/// What one step of a listed system costs the checker's plain interpreter, in the unit of the diagrams' work.
const WORK_OF_A_STEP: u64 = 64;

pub struct Maker<'a, 's> {
    /// For each distinct system, and for each run.
    pub surveys: &'a [(Source<'s>, Shape)],
    pub sources: &'a [&'a (Source<'s>, Shape)],
    pub fuel: Option<u64>,
    pub budget: &'a Budget,
}

/// The sets that go into one table.
#[derive(Default)]
struct Writer(Vec<Bdd>);

impl Maker<'_, '_> {
    /// `proved` is the query and the methods to try. Without it, a system has no run. `given` are the runs of the first
    /// quantifiers.
    pub fn certificate(&self, proved: Option<(&Query, &[Method])>, given: Option<&Runs>) -> Result<Certificate, Stop> {
        let systems = self.surveys.iter().map(|(source, shape)| match source {
            Source::Listed(explored)
                if self.fuel.is_some_and(|fuel| explored.step_count() > 2 * fuel / WORK_OF_A_STEP) =>
            {
                Err(Stop::Cancelled)
            }
            Source::Listed(explored) => Ok(Survey::Listed(explored.states())),
            Source::Machine(machine) => survey(&machine.0, shape),
        });
        let systems = systems.collect::<Result<_, _>>()?;
        Ok(Certificate {
            systems,
            proof: proved.map(|(query, methods)| self.proof(query, methods, given)).transpose()?,
        })
    }

    /// That no runs of the remaining quantifiers undo these.
    pub fn beside(&self, runs: &Runs, formula: &TraceFormula, methods: &[Method]) -> Result<Certificate, Halt> {
        let asked = runs.remainder(formula);
        let asked = asked.given_that(self.surveys.iter().any(|(_, shape)| shape.has_last_state));
        Ok(self.certificate(Some((&query(&asked, self.sources, self.budget)?, methods)), Some(runs))?)
    }

    fn proof(&self, query: &Query, methods: &[Method], given: Option<&Runs>) -> Result<Proof, Stop> {
        let states = |(source, _): &&(Source, Shape)| match source {
            Source::Listed(explored) if given.is_some() => explored.states(),
            _ => Vec::new(),
        };
        let listed: Vec<Vec<State>> = self.sources.iter().map(states).collect();
        let method = |method, manager: &Manager, budget: &Budget| {
            let mut encoded = query.encode(manager);
            if let Some(lasso) = given.and_then(Runs::lasso) {
                let listed: Vec<&[State]> = listed.iter().map(Vec::as_slice).collect();
                query.pin(&mut encoded, lasso, &listed).expect("the runs are of these systems");
            }
            Writer::default().proof(query, &encoded, method, budget)
        };
        race(query, methods, method, |_| true, self.fuel, self.budget).map_err(|halt| match halt {
            Halt::Stopped(stop) => stop,
            _ => unreachable!("only a limit ends it"),
        })
    }
}

fn survey(whole: &Whole, shape: &Shape) -> Result<Survey, Stop> {
    let (process, manager, mut writer) = (&whole.process, whole.process.manager(), Writer::default());
    let everywhere = manager.constant(true);
    let is_harmless = whole.failing.is_false() && (whole.stuck.is_false() || shape.stopping.is_some());
    let reached = writer.set(&if is_harmless { everywhere.clone() } else { process.reachable(&everywhere)? });
    let fate = match shape.is_restricted.then(|| process.find_run(&everywhere)).transpose()? {
        None => None,
        Some(None) => Some(Fate::NoRun(writer.confinement(process, &everywhere, false)?.0)),
        Some(Some(run)) => {
            let nobody = Process::product(manager, []);
            Some(Fate::Run(writer.strategy(&Game::new(&nobody, &everywhere, process), &manager.any(&run.states))?.0))
        }
    };
    manager.check()?;
    Ok(Survey::Machine { diagrams: Table::new(manager, &writer.0), reached, fate })
}

impl Writer {
    fn set(&mut self, set: &Bdd) -> Set {
        self.0.push(set.clone());
        Set(self.0.len() as u32 - 1)
    }

    /// The confinement to an inductive invariant, with that.
    fn invariant(&mut self, states: Bdd) -> (Confinement, Bdd) {
        (Confinement { reached: self.set(&states), peels: Vec::new() }, states)
    }

    /// With the states that it leaves.
    fn confinement(&mut self, process: &Process, within: &Bdd, is_finite: bool) -> Result<(Confinement, Bdd), Stop> {
        let (reached, mut peels) = (process.reachable(within)?, Vec::new());
        let mut note = |peeled: Peeled| match peeled {
            Peeled::DeadEnds { rounds: 0 } => {}
            Peeled::DeadEnds { rounds } => peels.push(Peel::DeadEnds(rounds)),
            Peeled::Unjust { justice, rest } => peels.push(Peel::Unjust { justice, rest: self.set(rest) }),
        };
        let rest = match process.justice.iter().position(|justice| !justice.meets(&reached)) {
            _ if is_finite => reached.clone(),
            Some(justice) => {
                let rest = within.manager().constant(false);
                note(Peeled::Unjust { justice, rest: &rest });
                rest
            }
            None => process.peel(&reached, &mut note)?,
        };
        Ok((Confinement { reached: self.set(&reached), peels }, rest))
    }

    /// With the pairs that it wins from.
    fn strategy(&mut self, game: &Game, arena: &Bdd) -> Result<(Strategy, Bdd), Stop> {
        let mut layers = Vec::new();
        let won = winning(game, arena, Some(&mut layers))?;
        let mut goal = |mut own: Vec<(Bdd, Option<usize>)>| {
            own.dedup_by(|later, earlier| later.0 == earlier.0);
            own.iter().map(|(set, waits)| Layer { set: self.set(set), waits: *waits }).collect()
        };
        let goals = layers.into_iter().map(&mut goal).collect();
        Ok((Strategy { won: self.set(&won), goals }, won))
    }

    /// With the complement.
    fn subsets(
        &mut self,
        source: &Process,
        within: &Bdd,
        automaton: &Automaton,
        budget: &Budget,
    ) -> Result<(Vec<Subset>, Automaton), Stop> {
        let Exploration { subsets, beside, .. } = Exploration::new(source, within, automaton).finished()?;
        let listed = subsets.trees.iter().zip(&beside).skip(EMPTY + 1).map(|(tree, beside)| Subset {
            tree: tree.iter().map(|node| (self.set(&node.states), node.parent, node.awaited)).collect(),
            beside: self.set(beside),
        });
        Ok((listed.collect(), subsets.complement(budget)?))
    }

    fn proof(mut self, query: &Query, encoded: &Encoded, method: Method, budget: &Budget) -> Result<Proof, Stop> {
        let manager = encoded.runs[0].manager();
        let (everywhere, mut complements) = (manager.constant(true), Vec::new());
        let faultless =
            self.set(&match query.faults(manager, &encoded.bits).iter().all(|(_, fault)| fault.is_false()) {
                true => everywhere.clone(),
                false => Process::product(manager, &encoded.runs).reachable(&everywhere)?,
            });
        let core = Core::new(query, encoded, |around, inner| {
            let (listed, complement) = self.subsets(around, &everywhere, inner, budget)?;
            complements.push(listed);
            Ok(complement)
        })?;
        let mut cases = Vec::new();
        let (duel, confinement) = match core {
            Core::Alone { process, .. } => (None, self.confinement(&process, &everywhere, query.is_finite)?.0),
            Core::Duel { left, right } => {
                let mut duel = Duel::new(*left, *right, query.is_finite, budget);
                let arena = match method {
                    Method::Subsets => None,
                    Method::Game => Some(everywhere),
                    Method::Cases => {
                        (cases, duel.left.initial) = self.cases(&duel)?;
                        None
                    }
                    Method::Guessing => return Err(GIVES_UP),
                    Method::Copying => Some(winning_pairs(&mut duel, query, &encoded.bits)?.ok_or(GIVES_UP)?),
                };
                let (duel, confinement) = self.duel(duel, arena.as_ref())?;
                (Some(duel), confinement)
            }
        };
        let numbers = query.copies.iter().map(|copy| match copy {
            Copy::Machine(_) => Vec::new(),
            Copy::Listed(view) => view
                .classes
                .iter()
                .map(|class| view.rows.get(*class as usize).and_then(|row| row.last()).map_or(0, |last| *last as u32))
                .collect(),
        });
        manager.check()?;
        let diagrams = Table::new(manager, &self.0);
        Ok(Proof { numbers: numbers.collect(), diagrams, faultless, complements, cases, duel, confinement })
    }

    /// With the initial states of `left` that they leave.
    fn cases(&mut self, duel: &Duel) -> Result<(Vec<absence::Case>, Bdd), Stop> {
        let (manager, mut cases) = (duel.manager(), Cases::new(duel)?);
        let (mut written, mut rest) = (Vec::new(), duel.left.initial.clone());
        while let Some(case) = cases.propose()? {
            let (starts, own, arena) = match case {
                Case::Open(values) => (values.clone(), duel.given(&values), manager.constant(true)),
                Case::Defeated { conditions, states } => {
                    let starts = manager.all(&conditions);
                    let own = Duel { left: duel.left.starting_in(&starts), ..duel.clone() };
                    (starts, own, states)
                }
            };
            let (duel, confinement) = self.duel(own, Some(&arena))?;
            written.push(absence::Case { starts: self.set(&starts), duel, confinement });
            rest &= !starts;
        }
        Ok((written, rest))
    }

    /// With the confinement of the runs that `right` would reject. Given an arena, a game is first played on those pairs.
    fn duel(&mut self, mut duel: Duel, arena: Option<&Bdd>) -> Result<(absence::Duel, Confinement), Stop> {
        let (everywhere, mut strategy) = (duel.manager().constant(true), None);
        let (confinement, lasting) = match arena {
            None => self.invariant(everywhere),
            Some(_) if duel.slices.is_some() => self.invariant(duel.lasting(&everywhere)?),
            Some(_) => self.confinement(&duel.left, &everywhere, duel.is_finite)?,
        };
        if let Some(arena) = arena {
            let hopeful = duel.hopeful(&(arena & &lasting))?;
            let (found, won) = self.strategy(&duel.game(&lasting), &hopeful)?;
            duel.right.hopeful = if duel.unpaired(&won).meets(&lasting) { hopeful } else { won.clone() };
            duel.right.accepting |= won;
            strategy = Some(found);
        }
        let (subsets, rejecting) = self.subsets(&duel.left, &lasting, &duel.right, duel.budget)?;
        let written = absence::Duel { lasting: confinement, strategy, hopeful: self.set(&duel.right.hopeful), subsets };
        let both = Process::product(duel.manager(), [&duel.left, &rejecting.process]);
        Ok((written, self.confinement(&both, &lasting, duel.is_finite)?.0))
    }
}
