//! Work on several threads whose result does not depend on their number.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread::{self, Scope, ScopedJoinHandle};

use crossbeam_channel::unbounded;

use crate::work::{add, apart};
use crate::{Budget, Stop};

/// Room for the deepest nesting that the language allows. Only what is used is paid for.
pub const STACK_BYTES: usize = 256 << 20;

/// How many more jobs may be under way for each further thread.
const JOBS_PER_HELPER: usize = 6;

/// Starts a thread with a large stack.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).expect("a thread can be started")
}

/// Waits for a thread, and passes its panic on.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// For work that recurses, whatever the caller's own stack is.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| join(spawn(scope, work)))
}

impl Budget {
    /// Does two pieces of work at once if they are large and there is a second thread, and otherwise in this order.
    pub fn both<A, B: Send>(
        &self,
        is_large: bool,
        first: impl FnOnce() -> A,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        if !is_large || self.threads() == 1 {
            return (first(), second());
        }
        thread::scope(|scope| {
            let second = spawn(scope, || apart(None, second));
            let (first, (second, work)) = (first(), join(second));
            add(work);
            (first, second)
        })
    }

    /// Does jobs on all threads, and takes their results in on this one, in order.
    ///
    /// `prepare` fills a job, which may be an old one, or says that there is none for now. `worker` makes a thread's way
    /// of doing jobs. It all ends when no job is under way and there is none to prepare, or when `take_in` fails.
    pub fn pipeline<S, J: Default + Send, W: FnMut(&mut J), E: From<Stop>>(
        &self,
        state: &mut S,
        mut prepare: impl FnMut(&mut S, &mut J) -> bool,
        worker: impl Fn() -> W + Sync,
        mut take_in: impl FnMut(&mut S, &mut J) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut work, mut prepared, mut taken) = (worker(), 0, 0);
        let (mut fresh, mut done, mut spare) = (Vec::new(), BTreeMap::new(), Vec::new());
        let opened = |finished: thread::Result<_>| finished.unwrap_or_else(|panic| resume_unwind(panic));
        thread::scope(|scope| {
            // The helpers end when these are dropped.
            let (mut channels, mut helpers) = (None, 0);
            loop {
                self.status()?;
                let threads = self.threads();
                while prepared - taken < 1 + JOBS_PER_HELPER * (threads - 1) {
                    let mut job = spare.pop().unwrap_or_default();
                    if !prepare(state, &mut job) {
                        spare.push(job);
                        break;
                    }
                    fresh.push((prepared, job));
                    prepared += 1;
                }
                if prepared == taken {
                    return Ok(());
                }
                // Waking another thread for the only job would take longer than most jobs do.
                let mut next = fresh.pop_if(|_| prepared - taken == 1).map(|(_, job)| job).map(|mut job| {
                    work(&mut job);
                    (job, 0)
                });
                if next.is_none() {
                    let ((post, posted), (deliver, delivered)) =
                        &*channels.get_or_insert_with(|| (unbounded::<(usize, J)>(), unbounded()));
                    fresh.drain(..).for_each(|job| _ = post.send(job));
                    for _ in helpers + 1..threads.min(prepared - taken) {
                        let (posted, deliver, worker) = (posted.clone(), deliver.clone(), &worker);
                        spawn(scope, move || {
                            let mut work = None;
                            posted.iter().try_for_each(|(number, mut job)| {
                                let attempt =
                                    AssertUnwindSafe(|| apart(None, || work.get_or_insert_with(worker)(&mut job)));
                                deliver.send(catch_unwind(attempt).map(|((), cost)| (number, (job, cost)))).ok()
                            })
                        });
                        helpers += 1;
                    }
                    done.extend(delivered.try_iter().map(opened));
                    next = done.remove(&taken);
                    if next.is_none() {
                        let own = posted.try_recv().ok().map(|(number, mut job)| {
                            let ((), cost) = apart(None, || work(&mut job));
                            (number, (job, cost))
                        });
                        done.extend(own.or_else(|| delivered.recv().ok().map(opened)));
                    }
                }
                if let Some((mut job, cost)) = next {
                    // Work counts in the order of the jobs, whichever thread did it.
                    add(cost);
                    take_in(state, &mut job)?;
                    taken += 1;
                    spare.push(job);
                }
            }
        })
    }

    /// A [`Self::pipeline`] over the numbers up to `count`, so many at a time.
    pub fn in_ranges<J: Default + Send, E: From<Stop>>(
        &self,
        count: usize,
        size: usize,
        work: impl Fn(Range<usize>, &mut J) + Sync,
        mut take_in: impl FnMut(Range<usize>, &mut J) -> Result<(), E>,
    ) -> Result<(), E> {
        self.pipeline(
            &mut 0,
            |start, (range, _): &mut (Range<usize>, J)| {
                *range = *start..count.min(*start + size);
                *start = range.end;
                range.start < range.end
            },
            || |(range, job): &mut (Range<usize>, J)| work(range.clone(), job),
            |_, (range, job)| take_in(range.clone(), job),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_can_make_more_jobs_and_come_in_order() {
        for threads in [1, 2, 5] {
            let (mut queue, order) = ((vec![1], 0), Vec::from_iter(1..2000));
            let prepare = |(numbers, next): &mut (Vec<u32>, usize), job: &mut Vec<u32>| {
                numbers.get(*next).map(|number| (*job, *next) = (vec![*number], *next + 1)).is_some()
            };
            let children = || |job: &mut Vec<u32>| *job = (2 * job[0]..2000).take(2).collect();
            let ended = Budget::with_threads(threads).pipeline(&mut queue, prepare, children, |(numbers, _), job| {
                numbers.append(job);
                Ok::<_, Stop>(())
            });
            assert_eq!((ended, queue.0), (Ok(()), order));
        }
    }

    #[test]
    fn a_failure_or_a_panic_ends_it() {
        let fail_at =
            |at| move |range: Range<usize>, (): &mut ()| if range.start == at { Err(Stop::Capacity) } else { Ok(()) };
        assert_eq!(Budget::with_threads(3).in_ranges(100, 1, |_, ()| {}, fail_at(50)), Err(Stop::Capacity));
        let panics = || Budget::with_threads(3).in_ranges(100, 1, |range, ()| assert!(range.start < 50), fail_at(100));
        assert!(catch_unwind(panics).is_err());
    }
}
