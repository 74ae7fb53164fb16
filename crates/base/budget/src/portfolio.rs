//! The portfolio: methods for one question, which share the threads by the work that they have done.
//!
//! Each method has a clock that runs on its [work](crate::work). Those whose clocks are furthest behind have the threads,
//! and the answer with the earliest clock wins. So timing decides when a method runs, and not which answer counts.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Budget, Stop, threads, work};

/// A method that reports no work for so long, as while a solver thinks, is taken to work at the usual pace, so that the
/// others get their share of the time.
const STALLED: Duration = Duration::from_millis(40);
const WORK_PER_MICROSECOND: u64 = 10;
/// A method that is slowed so much leaves all threads to the others.
const BACKGROUND: u64 = 4;
/// How long an [impatient](Portfolio::impatient) portfolio waits for such a method once it has an answer.
const PATIENCE: Duration = Duration::from_millis(200);

/// What the result of a method means for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is no answer.
    Open,
    /// It counts unless another method answers with less work.
    Contested,
    /// No other method could give it in another form, so all end.
    Final,
}

/// Why a method has no answer.
pub trait Setback: From<Stop> + Send + std::fmt::Display {
    fn standing(&self) -> Standing;

    /// Whether it says only that a budget has ended.
    fn is_stop(&self) -> bool;

    /// For a proof and a counterexample of one claim.
    fn disagreement() -> Self;
}

type Search<'a, A, E> = Box<dyn FnOnce(&Budget) -> Result<A, E> + Send + 'a>;

pub struct Method<'a, A, E> {
    name: &'static str,
    search: Search<'a, A, E>,
    start: u64,
    slowdown: u64,
    fuel: Option<u64>,
}

impl<'a, A, E> Method<'a, A, E> {
    pub fn new(name: &'static str, search: impl FnOnce(&Budget) -> Result<A, E> + Send + 'a) -> Self {
        Self { name, search: Box::new(search), start: 0, slowdown: 1, fuel: None }
    }

    /// It starts once the others have done so much work.
    pub fn after(self, start: u64) -> Self {
        Self { start, ..self }
    }

    /// It does one part of work for so many of the others, even where a thread is free.
    pub fn slowed(self, slowdown: u64) -> Self {
        Self { slowdown, ..self }
    }

    /// It is cancelled after so much work.
    pub fn with_fuel(self, fuel: Option<u64>) -> Self {
        Self { fuel, ..self }
    }
}

pub struct Portfolio<'a, A, E> {
    methods: Vec<Method<'a, A, E>>,
    is_impatient: bool,
}

impl<'a, A: Send, E: Setback> Portfolio<'a, A, E> {
    /// The first method runs on the calling thread, and is the first to be asked why there is no answer.
    pub fn of(methods: impl IntoIterator<Item = Method<'a, A, E>>) -> Self {
        Self { methods: methods.into_iter().collect(), is_impatient: false }
    }

    /// An answer does not wait long for a method that is behind and reports no work. Only then can timing decide
    /// between two answers.
    pub fn impatient(self) -> Self {
        Self { is_impatient: true, ..self }
    }

    /// `judge` tells of an answer whether it says that the claim holds, and its standing.
    pub fn run(mut self, judge: impl Fn(&A) -> (bool, Standing) + Sync, budget: &Budget) -> Result<A, E> {
        if self.methods.len() == 1 {
            let Method { name, search, fuel, .. } = self.methods.remove(0);
            return logged(name, || search(&fuel.map_or_else(|| budget.clone(), |fuel| budget.with_fuel(fuel))));
        }
        let race = Arc::new(Race::new(&self, budget));
        let span = tracing::Span::current();
        let run = |number: usize, method: Method<'a, A, E>| {
            let lane = race.wait_for_turn(number, 0);
            let listener = {
                let race = race.clone();
                Arc::new(move |done| race.report(number, done))
            };
            let search = || match lane.status() {
                Ok(()) => span.in_scope(|| logged(method.name, || (method.search)(&lane))),
                Err(stop) => Err(stop.into()),
            };
            let (result, done) = work::apart(Some(listener), || catch_unwind(AssertUnwindSafe(search)));
            let standing = match &result {
                Ok(Ok(answer)) => judge(answer).1,
                Ok(Err(setback)) => setback.standing(),
                Err(_) => Standing::Final,
            };
            race.finish(number, done, standing);
            result
        };
        let results: Vec<_> = thread::scope(|scope| {
            let mut methods = self.methods.into_iter().enumerate();
            let first = methods.next();
            let others: Vec<_> = methods.map(|(number, it)| threads::spawn(scope, move || run(number, it))).collect();
            let first = first.map(|(number, method)| run(number, method));
            first.into_iter().chain(others.into_iter().map(threads::join)).collect()
        });
        let mut results: Vec<_> = results.into_iter().map(|it| it.unwrap_or_else(|it| resume_unwind(it))).collect();
        let (winner, clock) = race.outcome();
        work::add(clock);

        let claims = |holds| results.iter().flatten().any(|answer| judge(answer).0 == holds);
        if claims(true) && claims(false) {
            return Err(E::disagreement());
        } else if winner.is_none() {
            budget.status()?;
        }
        let has_reason = |result: &Result<A, E>| result.as_ref().is_err_and(|setback| !setback.is_stop());
        results.swap_remove(winner.or_else(|| results.iter().position(has_reason)).unwrap_or(0))
    }
}

fn logged<A, E: Setback>(name: &str, search: impl FnOnce() -> Result<A, E>) -> Result<A, E> {
    let _method = tracing::info_span!("method", message = %name).entered();
    tracing::info!("starts");
    let result = search();
    match &result {
        Ok(_) => tracing::info!(work = work::done(), "answers"),
        Err(setback) => tracing::info!(work = work::done(), "ends: {setback}"),
    }
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unstarted,
    Waiting,
    Running,
    Ended,
}

struct Lane {
    budget: Budget,
    start: u64,
    slowdown: u64,
    clock: u64,
    /// When it last got its turn, or its clock moved.
    active: Instant,
    phase: Phase,
}

struct Standings {
    lanes: Vec<Lane>,
    /// The clock and the number of the method whose answer counts so far.
    best: Option<(u64, usize)>,
    is_over: bool,
}

struct Race {
    standings: Mutex<Standings>,
    changed: Condvar,
    budget: Budget,
    /// How many methods have a thread, apart from those in the background.
    running: Arc<AtomicUsize>,
    /// The method of another portfolio that this one is part of, and its work before.
    outer: Option<(work::Listener, u64)>,
    is_impatient: bool,
}

impl Lane {
    fn is_silent_for(&self, time: Duration) -> bool {
        self.phase == Phase::Running && self.active.elapsed() > time
    }

    fn presumed_clock(&self) -> u64 {
        let silence = if self.is_silent_for(STALLED) { self.active.elapsed().as_micros() as u64 } else { 0 };
        self.clock.saturating_add(silence * WORK_PER_MICROSECOND * self.slowdown)
    }
}

impl Race {
    fn new<A, E>(portfolio: &Portfolio<A, E>, budget: &Budget) -> Self {
        let running = Arc::new(AtomicUsize::new(0));
        let lane = |&Method { start, slowdown, fuel, .. }: &Method<A, E>| Lane {
            budget: budget.child_with(fuel, Some(running.clone())),
            start,
            slowdown,
            clock: start,
            active: Instant::now(),
            phase: Phase::Unstarted,
        };
        let standings = Standings { lanes: portfolio.methods.iter().map(lane).collect(), best: None, is_over: false };
        Self {
            standings: standings.into(),
            changed: Condvar::new(),
            budget: budget.clone(),
            running,
            outer: work::listener().map(|listener| (listener, work::done())),
            is_impatient: portfolio.is_impatient,
        }
    }

    fn standings(&self) -> MutexGuard<'_, Standings> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes where a method is, and cancels those that can no longer win.
    fn update(&self, standings: &mut Standings, number: usize, done: u64, phase: Phase) {
        let lane = &mut standings.lanes[number];
        let clock = lane.start.saturating_add(done.saturating_mul(lane.slowdown));
        if clock > lane.clock || lane.phase == Phase::Unstarted {
            (lane.clock, lane.active) = (clock, Instant::now());
        }
        lane.phase = phase;
        for (number, lane) in standings.lanes.iter().enumerate() {
            if standings.is_over || standings.best.is_some_and(|best| best < (lane.clock, number)) {
                lane.budget.cancel();
            }
        }
        let running = standings.lanes.iter().filter(|lane| lane.phase == Phase::Running && lane.slowdown < BACKGROUND);
        self.running.store(running.count(), Ordering::Relaxed);
    }

    fn may_run(&self, standings: &Standings, number: usize) -> bool {
        let own = &standings.lanes[number];
        // Fuel runs out at the same point only if the turns are strict.
        let clock = |lane: &Lane| if self.budget.has_fuel() { lane.clock } else { lane.presumed_clock() };
        let lanes = standings.lanes.iter().enumerate().filter(|(_, lane)| lane.phase != Phase::Ended);
        let behind = lanes.filter(|(other, lane)| (clock(lane), *other) < (own.clock, number));
        let is_held_back = own.slowdown > 1 || own.phase == Phase::Unstarted && own.start > 0;
        own.budget.status().is_err()
            || match is_held_back {
                true => behind.clone().all(|(_, lane)| lane.slowdown > 1) && behind.count() < self.budget.threads(),
                false => behind.count() < self.budget.threads(),
            }
    }

    /// Gives the method's budget.
    fn wait_for_turn(&self, number: usize, done: u64) -> Budget {
        let mut standings = self.standings();
        self.update(&mut standings, number, done, if done == 0 { Phase::Unstarted } else { Phase::Waiting });
        let is_due = |other: usize| {
            let waits = matches!(standings.lanes[other].phase, Phase::Unstarted | Phase::Waiting);
            other != number && waits && self.may_run(&standings, other)
        };
        if (0..standings.lanes.len()).any(is_due) {
            self.changed.notify_all();
        }
        while !self.may_run(&standings, number) {
            standings = self.changed.wait_timeout(standings, STALLED / 4).unwrap_or_else(PoisonError::into_inner).0;
            standings.lanes[number].active = Instant::now();
        }
        self.update(&mut standings, number, done, Phase::Running);
        standings.lanes[number].budget.clone()
    }

    fn report(&self, number: usize, done: u64) {
        self.wait_for_turn(number, done);
        if let Some((listener, before)) = &self.outer {
            // Whichever method wins, its clock will be no earlier.
            let standings = self.standings();
            let open = standings.lanes.iter().filter(|lane| lane.phase != Phase::Ended).map(|lane| lane.clock);
            let least = open.chain(standings.best.map(|(clock, _)| clock)).min().unwrap_or(0);
            drop(standings);
            listener(before.saturating_add(least).max(1));
        }
    }

    fn finish(&self, number: usize, done: u64, standing: Standing) {
        let mut standings = self.standings();
        self.update(&mut standings, number, done, Phase::Ended);
        let own = (standings.lanes[number].clock, number);
        match standing {
            Standing::Final if !standings.is_over => (standings.best, standings.is_over) = (Some(own), true),
            Standing::Contested if !standings.is_over => standings.best = Some(standings.best.unwrap_or(own).min(own)),
            _ => {}
        }
        self.update(&mut standings, number, done, Phase::Ended);
        self.changed.notify_all();
        // The first method may be the silent one, so whoever has answered keeps watch.
        drop(standings);
        if standing == Standing::Contested {
            self.wait_for_all();
        }
    }

    fn wait_for_all(&self) {
        let mut standings = self.standings();
        while self.is_impatient && standings.best.is_some() && standings.lanes.iter().any(|it| it.phase != Phase::Ended)
        {
            standings.lanes.iter().filter(|lane| lane.is_silent_for(PATIENCE)).for_each(|lane| lane.budget.cancel());
            standings = self.changed.wait_timeout(standings, STALLED / 4).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// The winner, and the work that the whole counts as.
    fn outcome(&self) -> (Option<usize>, u64) {
        let standings = self.standings();
        let latest = standings.lanes.iter().map(|lane| lane.clock).max().unwrap_or(0);
        standings.best.map_or((None, latest), |(clock, number)| (Some(number), clock))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    impl Setback for Stop {
        fn standing(&self) -> Standing {
            Standing::Open
        }

        fn is_stop(&self) -> bool {
            *self == Stop::Cancelled
        }

        fn disagreement() -> Self {
            Stop::Interrupted
        }
    }

    fn taking(work: u64, result: Result<usize, Stop>) -> Method<'static, usize, Stop> {
        Method::new("", move |budget| (0..work).try_for_each(|_| budget.check()).and(result))
    }

    fn contested(_: &usize) -> (bool, Standing) {
        (true, Standing::Contested)
    }

    #[test]
    fn the_earliest_clock_wins_on_any_number_of_threads_and_inside_another_portfolio() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..60 {
            let plans: Vec<_> =
                (0..4).map(|_| (rng.u64(..50_000), rng.u64(1..4), rng.u64(..50_000), rng.bool())).collect();
            let answering = plans.iter().enumerate().filter(|(_, plan)| plan.3);
            let expected = answering.min_by_key(|(_, (start, slowdown, work, _))| start + slowdown * work);
            for threads in 1..=3 {
                let method = |(number, &(start, slowdown, work, answers))| {
                    let own = taking(work, if answers { Ok(number) } else { Err(Stop::Capacity) });
                    let nested = Portfolio::of([taking(u64::MAX, Ok(9)).with_fuel((!answers).then_some(0)), own]);
                    Method::new("", move |budget| nested.run(contested, budget)).after(start).slowed(slowdown)
                };
                let portfolio = Portfolio::of(plans.iter().enumerate().map(method));
                let found = portfolio.run(contested, &Budget::with_threads(threads));
                assert_eq!(found, expected.map(|(number, _)| number).ok_or(Stop::Capacity), "{plans:?}");
            }
        }
    }

    #[test]
    fn a_final_answer_ends_a_method_that_reports_no_work() {
        let silent = || {
            Method::new("", |budget: &Budget| {
                loop {
                    budget.status()?;
                    thread::yield_now();
                }
            })
        };
        let budget = Budget::with_threads(1);
        assert_eq!(Portfolio::of([silent(), taking(9, Ok(1))]).run(|_| (true, Standing::Final), &budget), Ok(1));
        assert_eq!(Portfolio::of([silent(), taking(9, Ok(1))]).impatient().run(contested, &budget), Ok(1));
    }

    #[test]
    fn answers_that_disagree_are_an_error() {
        let portfolio = Portfolio::of([taking(9, Ok(0)), taking(1, Ok(1))]);
        let found = portfolio.run(|answer| (*answer == 0, Standing::Contested), &Budget::with_threads(1));
        assert_eq!(found, Err(Stop::disagreement()));
    }
}
