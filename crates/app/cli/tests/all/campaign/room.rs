//! The bound of a network against its definition: a mutation gets through if its count of live members fits all the way.

use fastrand::Rng;

use super::{Campaign, seeds};

/// A piece of a mutation, and for each way through it the changes to the count of live members.
fn piece(rng: &mut Rng, depth: u32, names: &mut u32) -> (String, Vec<Vec<i32>>) {
    let kind = rng.u8(..if depth == 0 { 2 } else { 7 });
    *names += 1;
    let name = format!("x{names}");
    let mut next = || piece(rng, depth.saturating_sub(1), names);
    let in_turn = |first: &[Vec<i32>], second: &[Vec<i32>]| -> Vec<Vec<i32>> {
        first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).collect()
    };
    if kind < 2 {
        return [("new S;".into(), vec![vec![1]]), ("idle = true;".into(), vec![vec![]])][usize::from(kind)].clone();
    }
    let (text, ways) = next();
    match kind {
        2 | 3 => {
            let ways = ways.iter().map(|way| [&[1], &way[..], &[-1]].concat()).collect();
            (format!("let {name} = new S; {text} delete {name};"), ways)
        }
        4 => (format!("for {name} in 0..2 {{ {text} }}"), in_turn(&ways, &ways)),
        _ => {
            let (other, other_ways) = next();
            if kind == 5 {
                (format!("choose {{ {text} }} or {{ {other} }}"), [ways, other_ways].concat())
            } else {
                (format!("{text} {other}"), in_turn(&ways, &other_ways))
            }
        }
    }
}

fn highest(way: &[i32]) -> i32 {
    (0..=way.len()).map(|length| way[..length].iter().sum()).max().unwrap()
}

#[test]
fn mutations_agree_with_the_definition_of_a_bound() {
    let mut campaign = Campaign::default();
    for seed in seeds(60) {
        let (text, ways) = piece(&mut Rng::with_seed(seed), 3, &mut 0);
        campaign.model = format!(
            "network N {{ sort S; var idle: bool = false; var begun: bool = false; var done: bool = false;
             mutation m when !begun {{ begun = true; {text} done = true; }} }}"
        );
        let needed = ways.iter().map(|way| highest(way)).min().unwrap();
        for bound in (needed - 1).max(1)..=needed {
            let property = format!("invariant(N, condition: !done, up_to: {{S: {bound}}})");
            campaign.expect("a mutation and its bound", &property, bound < needed);
        }
    }
    campaign.finish();
}
