//! Two runs of a circuit, which share every gate and latch that no secret can reach.

use fixedbitset::FixedBitSet;
use twinproof_bits::Wiring;
use twinproof_budget::Budget;
use twinproof_ir::Terms;
use twinproof_model::circuit::{Draft, Finished, Latch, Literal, Netlist, Noninterference, Role, Secret};
use twinproof_model::{Expr, Halt};

use crate::builder::{Builder, Condition, Reads};
use crate::sharing::share;
use crate::{Miter, Names, Place};

/// One run, with only what the claim depends on.
struct Single {
    cone: Finished,
    visible: Vec<Literal>,
    /// Whether it is compared in this cycle.
    is_seen: Literal,
    fault: Literal,
}

/// With a `probed` secret, that is what is visible, from the first cycle after the reset.
fn single(claim: &Noninterference, probed: Option<&Secret>, budget: &Budget) -> Result<Single, Halt> {
    let circuit = claim.circuit();
    let wiring = Wiring::new(Draft::of(&circuit.netlist), budget);
    let builder = Builder::new(&wiring, &Terms::default());
    let reads = Reads(&|_, signal| builder.signal(&circuit.signals[signal], |bit| bit));
    let mut lowering = builder.lowering(&reads);
    let mut condition = |expr: &Option<Expr>| match expr {
        Some(expr) => builder.condition(&mut lowering, expr),
        None => Ok(Condition { holds: Literal::TRUE, fault: Literal::FALSE }),
    };
    let (reset, assume) = (condition(&claim.reset)?, condition(&claim.assume)?);
    let mut visible = probed.map_or_else(Vec::new, |secret| carriers(&circuit.netlist, secret, claim.reset.is_some()));
    for expr in claim.visible.iter().filter(|_| probed.is_none()) {
        for scalar in lowering.value(expr)?.iter() {
            visible.extend(match expr.ty().is_finite() {
                true => builder.stored(*scalar, expr.ty())?,
                false => return Err(Halt::Unsupported("what is visible must be a word or a truth value".into())),
            });
        }
    }
    let looking_fails = builder.truth(lowering.fault())?;

    let mut draft = wiring.draft();
    let is_reset = if claim.reset.is_some() { draft.is_first_cycle() } else { Literal::FALSE };
    let [may_reset, is_assumed] = [reset, assume].map(|it| draft.aig.or(it.holds, it.fault));
    let (starts_well, faults) =
        (draft.aig.or(!is_reset, may_reset), draft.aig.select(is_reset, reset.fault, looking_fails));
    let (always, fault) = (draft.aig.and(circuit.netlist.constraint, is_assumed), draft.aig.or(faults, assume.fault));
    let constraint = draft.aig.and(always, starts_well);
    // What is assumed of a secret must hold in each run, and ties nothing that the runs share.
    let secrets: FixedBitSet = claim.secret_nodes().collect();
    if !draft.aig.cone([always]).iter().any(|node| secrets.contains(*node)) {
        share(&mut draft, always, Literal::TRUE);
    }
    let cone = draft.finish(constraint, visible.iter().copied().chain([is_reset, fault])).expect("ties make no loop");
    let visible = visible.into_iter().map(|bit| cone.image(bit)).collect();
    Ok(Single { visible, is_seen: !cone.image(is_reset), fault: cone.image(fault), cone })
}

/// The leaves in which a secret can be found. The reset may move one that is stored.
fn carriers(netlist: &Netlist, secret: &Secret, has_reset: bool) -> Vec<Literal> {
    let (mut is_read, may_move) =
        (vec![false; netlist.aig.node_count()], has_reset && netlist.latches().contains(&secret.nodes[0]));
    secret.nodes.iter().for_each(|node| is_read[*node] = may_move);
    netlist
        .gates()
        .for_each(|node| is_read[node] = netlist.aig.gate(node).into_iter().flatten().any(|it| is_read[it.node()]));
    let readers = netlist.latches().filter(|latch| is_read[netlist.latch(*latch).next.node()]);
    secret.nodes.iter().copied().chain(readers).map(Literal::of).collect()
}

/// The nodes that some of these can reach, over any number of cycles.
fn reached(netlist: &Netlist, mut pending: Vec<usize>) -> FixedBitSet {
    const NONE: u32 = u32::MAX;
    // For each node, a linked list of those that read it.
    let (mut first, mut links) = (vec![NONE; netlist.aig.node_count()], Vec::<(u32, u32)>::new());
    let gates = netlist.gates().flat_map(|node| netlist.aig.gate(node).into_iter().flatten().map(move |it| (it, node)));
    for (read, reader) in gates.chain(netlist.latches().map(|node| (netlist.latch(node).next, node))) {
        links.push((reader as u32, std::mem::replace(&mut first[read.node()], links.len() as u32)));
    }
    let mut reached = FixedBitSet::with_capacity(first.len());
    while let Some(node) = pending.pop() {
        let mut link = if reached.put(node) { NONE } else { first[node] };
        while let Some(&(reader, next)) = links.get(link as usize) {
            pending.push(reader as usize);
            link = next;
        }
    }
    reached
}

pub fn miter(claim: &Noninterference, probed: Option<&Secret>, budget: &Budget) -> Result<Miter, Halt> {
    let (circuit, Single { cone, visible, is_seen, fault }) = (claim.circuit(), single(claim, probed, budget)?);
    let netlist = &cone.netlist;
    let secrets: FixedBitSet = claim.secret_nodes().filter_map(|it| Some(cone.find(Literal::of(it))?.node())).collect();
    let doubled = reached(netlist, secrets.ones().collect());

    let (mut draft, mut second) = (Draft::of(netlist), Vec::from_iter((0..netlist.aig.node_count()).map(Literal::of)));
    netlist.leaves().filter(|leaf| doubled[*leaf]).for_each(|leaf| second[leaf] = draft.aig.leaf());
    draft.aig.copy(&netlist.aig, doubled.ones(), &mut second);
    for node in netlist.latches().filter(|latch| doubled[*latch]) {
        let Latch { next, first } = netlist.latch(node);
        let first = if secrets.contains(node) { second[node] } else { first };
        draft.define(second[node], Role::Latch(Latch { next: next.image(&second), first }));
    }
    let differs = draft.aig.differ(visible.iter().map(|bit| (*bit, bit.image(&second))));
    let leaks = draft.aig.and(is_seen, differs);
    let bad = draft.aig.any([leaks, fault, fault.image(&second)]);
    let constraint = draft.aig.and(netlist.constraint, netlist.constraint.image(&second));
    budget.spend((circuit.netlist.aig.node_count() + draft.aig.node_count()) as u64)?;

    let (mut names, places) = (Names::default(), circuit.places());
    for leaf in netlist.leaves() {
        let (name, position) = match places.get(cone.origins[leaf]) {
            Some((source, position)) => (&*circuit.sources[*source].name, *position),
            None => ("$reset", 0),
        };
        for (run, node) in [leaf, second[leaf].node()].into_iter().enumerate().take(1 + usize::from(doubled[leaf])) {
            let word = names.word(run, name);
            names.places.insert(node, Place { word, position });
        }
    }
    let first = (0..circuit.netlist.leaves().end).map(|leaf| cone.find(Literal::of(leaf)).unwrap_or_default());
    let first: Vec<Literal> = first.collect();
    let second = first.iter().map(|leaf| leaf.image(&second)).collect();
    let finished = draft.finish(constraint, [bad]).expect("it has no wires");
    let mut miter = names.miter(&finished, bad, &[first, second]);
    // A latch that only the first run needs must still start alike in both.
    let (first, second) = miter.copies.split_at_mut(1);
    let secrets: FixedBitSet = claim.secret_nodes().collect();
    for latch in circuit.netlist.latches().filter(|latch| !secrets.contains(*latch)) {
        second[0][latch] = first[0][latch];
    }
    Ok(miter)
}
