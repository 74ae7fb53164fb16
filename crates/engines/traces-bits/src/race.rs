//! Runs rival methods at once. The one that answers with the least work wins, so timing decides nothing.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use twinproof_bdd::Manager;
use twinproof_budget::{Budget, Stop, threads};

/// How far a method may get ahead of one that waits for a thread.
const LEAD: u64 = 1 << 16;

struct Standings {
    /// The work of each method that is still at it.
    running: Vec<Option<u64>>,
    /// The work and the number of the best that has answered.
    best: (u64, usize),
}

pub fn manager(budget: &Budget) -> Manager {
    let budget = budget.clone();
    Manager::new(Box::new(move |_| budget.check()))
}

/// `method` is given the number of a method and a manager of its own. It is cancelled after `most_work`.
pub fn race<T: Send>(
    methods: usize,
    method: impl Fn(usize, &Manager) -> Result<T, Stop> + Sync,
    most_work: u64,
    budget: &Budget,
) -> Result<T, Stop> {
    let shared =
        Arc::new((Mutex::new(Standings { running: vec![Some(0); methods], best: (most_work, 0) }), Condvar::new()));
    let run = |own: usize| {
        let (watched, budget) = (shared.clone(), budget.clone());
        let manager = Manager::new(Box::new(move |work| {
            let (standings, changed) = &*watched;
            let mut standings = standings.lock().unwrap_or_else(PoisonError::into_inner);
            standings.running[own] = Some(work);
            if budget.threads() < methods {
                changed.notify_all();
                let must_wait = |standings: &mut Standings| {
                    standings.running.iter().flatten().filter(|other| **other / LEAD < work / LEAD).count()
                        >= budget.threads()
                };
                standings = changed.wait_while(standings, must_wait).unwrap_or_else(PoisonError::into_inner);
            }
            if (work, own) > standings.best { Err(Stop::Cancelled) } else { budget.check() }
        }));
        let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            method(own, &manager).and_then(|answer| manager.check().map(|()| (manager.work(), answer)))
        }));
        let mut standings = shared.0.lock().unwrap_or_else(PoisonError::into_inner);
        standings.running[own] = None;
        match &answer {
            Ok(Ok((work, _))) => standings.best = standings.best.min((*work, own)),
            Ok(Err(_)) => {}
            Err(_) => standings.best = (0, 0),
        }
        shared.1.notify_all();
        answer
    };
    let answers: Vec<_> = std::thread::scope(|scope| {
        let started: Vec<_> = (0..methods).map(|own| threads::spawn(scope, move || run(own))).collect();
        let ended = started.into_iter().map(threads::join);
        ended.map(|answer| answer.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let best = answers.into_iter().min_by_key(|answer| answer.as_ref().map_or(u64::MAX, |(work, _)| *work));
    best.expect("there is a method").map(|(_, answer)| answer)
}
