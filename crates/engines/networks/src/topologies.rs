//! `each_topology`, which is Scott's rule 4: a temporal formula is checked on every reachable topology, frozen.

use std::collections::BTreeSet;

use twinproof_checker::network::{Counterexample, Culprit};
use twinproof_explicit::StateTable;
use twinproof_model::Halt;
use twinproof_model::network::{Interpreter, Origin, Requirement};

use crate::judge::Judge;
use crate::runs::Runs;
use crate::search::Search;
use crate::symmetry::Colouring;
use crate::trace::explain;

/// How many topologies there are if the requirement holds on all. Else a counterexample, or `None` if the failure does
/// not survive a renaming. The steps that are taken on frozen topologies are added to `happened`.
pub fn check(
    search: &Search,
    requirement: &Requirement,
    happened: &mut BTreeSet<Origin>,
) -> Result<Result<usize, Option<Counterexample>>, Halt> {
    let (space, budget) = (search.space, search.budget);
    let (network, layout) = (&space.claim.network, &space.machine.layout);
    let mut kept = vec![0; layout.width];
    for (id, _) in network.topology().into_iter().enumerate().filter(|(_, stays)| *stays) {
        layout.mark(id, &mut kept);
    }
    let blank = layout.encode(&network.blank_state())?;
    let (mut judge, mut scratch) = (Judge::new(space, requirement, budget), space.machine.scratch());
    let interpreter = Interpreter::new(network, space.claim.schedule, budget);
    // The instances that make the requirement fail on the topology of a state, if it does.
    let mut culprits = |state: &[u64]| -> Result<Option<Vec<Culprit>>, Halt> {
        let (topology, mut plays) = (space.decode(state), Vec::new());
        let initial =
            interpreter.freeze(&topology)?.iter().map(|it| layout.encode(it)).collect::<Result<Vec<_>, _>>()?;
        let runs = Runs::new(space, &initial, true, &[], &mut scratch, budget)?;
        let holds = requirement.holds(network, &topology, &mut Vec::new(), &mut |values| {
            let play = judge.refute(&runs, &runs.graph.initial, values)?;
            Ok::<_, Halt>(play.map(|play| plays.push((values.to_vec(), play))).is_none())
        })?;
        let each = plays.into_iter().map(|(values, play)| runs.culprit(space, values, play, budget));
        (!holds).then(|| each.collect()).transpose()
    };
    let (mut seen, mut topology, colouring) = (StateTable::new(layout.width), Vec::new(), &mut Colouring::default());
    for (level, state) in (0..search.depth()).flat_map(|level| search.level(level).map(move |state| (level, state))) {
        budget.check()?;
        topology.clear();
        topology.extend(state.iter().zip(&kept).zip(&blank).map(|((word, kept), blank)| word & kept | blank & !kept));
        if !seen.intern(space.representative(&topology, colouring))?.1 {
            continue;
        }
        match culprits(state) {
            Ok(None) => budget.establish(format!("the formula holds on the first {} topologies", seen.count())),
            Err(halt @ (Halt::Stopped(_) | Halt::Unsupported(_))) if space.symmetry.is_none() => return Err(halt),
            _ => {
                let fails = |end: &[u64]| budget.check().map(|()| !matches!(culprits(end), Ok(None)));
                let Some(path) = search.path(level, state, fails)? else { return Ok(Err(None)) };
                let (run, sizes) =
                    (space.run(&path, false, |_, _| true, budget)?, space.claim.up_to.clone().unwrap_or_default());
                return match culprits(&path[level]) {
                    Ok(culprits) => Ok(Err(culprits.map(|culprits| Counterexample { sizes, run, culprits }))),
                    Err(Halt::Unsupported(_)) if space.symmetry.is_some() => Ok(Err(None)),
                    failed => Err(explain(network, &run, failed)),
                };
            }
        }
    }
    happened.extend(space.machine.happened(&scratch.record));
    Ok(Ok(seen.count()))
}
