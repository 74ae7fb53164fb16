//! A network's topology after each step: its live members, and the relations and references between them.

use std::collections::BTreeSet;

use twinproof_model::Numbered;
use twinproof_model::network::{Fact, Network, Role, State};

use super::drawing::{Drawing, MOST_NODES, Node};
use super::panel::{Figure, Look, Panel};

/// A member, or an arrow between two with its label.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Member(usize),
    Link([usize; 2], String),
}

fn piece(network: &Network, members: &Numbered<String>, fact: &Fact) -> Option<Piece> {
    let variable = &network.variables[fact.variable];
    let ends: Option<Vec<usize>> =
        fact.tuple.iter().chain(&fact.value).map(|name| members.get_index_of(name)).collect();
    match (variable.role, &ends?[..]) {
        (Role::Live, &[member]) => Some(Piece::Member(member)),
        (_, &[from, to]) => Some(Piece::Link([from, to], variable.name.clone())),
        _ => None,
    }
}

/// For a sized network. `progress` has each frame with how many steps are done, and `state` the state after those.
pub fn panel(network: &Network, progress: &[(usize, usize)], state: &dyn Fn(usize) -> State) -> Option<Panel> {
    let facts = |done: usize| network.facts(&state(done));
    let live = progress
        .iter()
        .flat_map(|(_, done)| facts(*done))
        .filter(|it| network.variables[it.variable].role == Role::Live);
    let members: Numbered<String> =
        live.map(|fact| network.subject(&fact)).collect::<BTreeSet<_>>().into_iter().collect();
    if members.len() > MOST_NODES {
        return None;
    }
    let pieces =
        |done: usize| -> BTreeSet<Piece> { facts(done).iter().filter_map(|it| piece(network, &members, it)).collect() };
    let ever: BTreeSet<Piece> = progress.iter().flat_map(|(_, done)| pieces(*done)).collect();

    let (mut drawing, mut captions) = (Drawing::default(), Vec::new());
    drawing.nodes.extend(members.iter().map(Node::new));
    for &(frame, done) in progress {
        let (before, now) = (pieces(done.saturating_sub(1)), pieces(done));
        for piece in &ever {
            let cues = match piece {
                Piece::Member(member) => &mut drawing.nodes[*member].cues,
                Piece::Link(ends, label) => drawing.own_arrow(*ends, label),
            };
            if !now.contains(piece) {
                cues.add(Look::Absent, frame);
            } else if !before.contains(piece) {
                cues.add(Look::Now, frame);
            }
        }
        let rest = facts(done).into_iter().filter(|fact| piece(network, &members, fact).is_none());
        let rest =
            rest.map(|fact| network.subject(&fact) + &fact.value.map(|it| format!(" = {it}")).unwrap_or_default());
        captions.push((frame, rest.collect::<Vec<_>>().join(", ")));
    }
    let (title, legend) = (format!("the topology of {}", network.name), "Blue: new in this step.");
    drawing.is_small().then_some(Panel { title, figure: Figure::Drawing(drawing), legend, captions })
}
