//! Strongly connected components, by Pearce's one-array variant of Tarjan's algorithm, without recursion.

use twinproof_budget::{Budget, Stop};
use twinproof_model::Edge;

/// The component of each state, and how many there are. Edges never lead to a component with a greater number.
pub fn strong_components<'a>(
    states: usize,
    edges: impl Fn(u32) -> &'a [Edge],
    budget: &Budget,
) -> Result<(Vec<u32>, usize), Stop> {
    // 0 before a visit, then the least preorder number in reach, and at last a component, counted down from the top.
    let mut rank = vec![0u32; states];
    let (mut preorder, mut component) = (0, u32::MAX);
    let (mut path, mut waiting) = (Vec::<(u32, u32, &[Edge])>::new(), Vec::<u32>::new());
    for root in 0..states as u32 {
        let mut entering = (rank[root as usize] == 0).then_some(root);
        loop {
            if let Some(state) = entering.take() {
                budget.check()?;
                preorder += 1;
                rank[state as usize] = preorder;
                path.push((state, preorder, edges(state)));
            }
            let Some((state, own, rest)) = path.last_mut() else { break };
            match rest.first().map(|edge| (edge.target, rank[edge.target as usize])) {
                Some((target, 0)) => entering = Some(target),
                Some((_, reached)) => {
                    rank[*state as usize] = rank[*state as usize].min(reached);
                    *rest = &rest[1..];
                }
                None => {
                    waiting.push(*state);
                    if rank[*state as usize] == *own {
                        while let Some(member) = waiting.pop_if(|member| rank[*member as usize] >= *own) {
                            rank[member as usize] = component;
                        }
                        component -= 1;
                    }
                    path.pop();
                }
            }
        }
    }
    rank.iter_mut().for_each(|rank| *rank = u32::MAX - *rank);
    Ok((rank, (u32::MAX - component) as usize))
}
