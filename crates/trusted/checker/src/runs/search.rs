//! The search for runs of the existential quantifiers that satisfy the body beside given universal ones.
//!
//! It builds the explicit product of the given runs, the other systems and the obligations of the body, and looks for a fair cycle.

use twinproof_model::game::Adjacency;
use twinproof_model::ltl::{Formula, Obligation, Operator};
use twinproof_model::{Expr, ExprKind, Halt, Numbered, TraceFormula, evaluate};

use super::Search;
use super::walker::{Meter, Point, Scene, Walker};
use crate::cycles::has_fair_cycle;
use crate::{Rejection, require};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Node {
    position: usize,
    /// Of the existential runs.
    points: Vec<Point>,
    obligations: Vec<Obligation>,
    /// For each fairness condition of those, whether it holds.
    is_fair: Vec<bool>,
}

/// Why an expression has no value yet.
enum Blocked {
    Open((usize, usize)),
    Halted(Halt),
}

fn truth(condition: &Expr, first_part: usize, scene: &Scene) -> Result<bool, Blocked> {
    scene.first_part.set(first_part);
    match (evaluate(condition, scene), scene.open.get()) {
        (_, Some(open)) => Err(Blocked::Open(open)),
        (value, None) => value.map(|value| value.as_bool()).map_err(|fault| Blocked::Halted(fault.into())),
    }
}

/// Whether an expression reads a part from `first` on.
fn reads_from(expr: &Expr, first: usize) -> bool {
    let is_own = match expr.kind() {
        ExprKind::Call { part, function, .. } => reads_from(&function.body, first.saturating_sub(*part)),
        other => other.part().is_some_and(|part| part >= first),
    };
    is_own || (expr.reads_state() && expr.kind().operands().into_iter().any(|operand| reads_from(operand, first)))
}

/// For each subformula that is only about the given runs, its truth at each position. For the others, nothing.
fn foregone(formula: &TraceFormula, scenes: &[Scene], first: usize, loops_to: usize) -> Vec<Vec<bool>> {
    let row = |atom: &Expr| match reads_from(atom, first) {
        true => None,
        false => scenes.iter().map(|scene| truth(atom, 0, scene).ok()).collect(),
    };
    let atoms: Vec<Option<Vec<bool>>> = formula.atoms.iter().map(row).collect();
    let holds = |atom: usize, position: usize| atoms[atom].as_ref().is_some_and(|row| row[position]);
    let mut table = formula.ltl.truth_table(formula.body, scenes.len(), Some(loops_to), holds);
    for part in formula.ltl.subformulas(formula.body) {
        let operator = formula.ltl.operator(part);
        let is_open = matches!(operator, Operator::Atom(atom, _) if atoms[atom].is_none());
        if is_open || operator.operands().any(|operand| table[operand.index()].is_empty()) {
            table[part.index()].clear();
        }
    }
    table
}

/// Fails if there are such runs.
pub fn exclude(
    formula: &TraceFormula,
    walkers: &mut [Walker],
    given: &[Vec<Point>],
    loops_to: Option<usize>,
    meter: &Meter,
) -> Result<Search, Rejection> {
    let count = given[0].len();
    let foregone = formula.prefix.get(count).zip(loops_to).map_or_else(Vec::new, |(first, loops_to)| {
        let scenes: Vec<Scene> = given.iter().map(|points| Scene::new(formula, walkers, points, meter)).collect();
        foregone(formula, &scenes, first.first_part, loops_to)
    });
    let fairness = walkers.iter().zip(&formula.prefix).skip(count);
    let fairness: Vec<(&Expr, usize)> =
        fairness.flat_map(|(walker, run)| walker.fairness().iter().map(|c| (c, run.first_part))).collect();

    let mut successors = |from: Option<&Node>, position: usize| -> Result<Vec<Node>, Rejection> {
        let mut pending = vec![given[position].clone()];
        for (run, walker) in walkers[count..].iter_mut().enumerate() {
            let options = walker.after(from.map(|node| &node.points[run]), meter)?;
            let pairs = pending.iter().flat_map(|row| options.iter().map(move |point| (row, point)));
            pending = pairs
                .map(|(row, point)| meter.spend(8).map(|()| [row, std::slice::from_ref(point)].concat()))
                .collect::<Result<_, _>>()?;
        }
        let (due, mut found) =
            (from.map_or_else(|| vec![Obligation::of(formula.body)], |node| node.obligations.clone()), Vec::new());
        while let Some(points) = pending.pop() {
            meter.spend(8)?;
            let scene = Scene::new(formula, walkers, &points, meter);
            let mut known = |part: Formula| match (
                foregone.get(part.index()).and_then(|row| row.get(position)),
                formula.ltl.operator(part),
            ) {
                (None, Operator::Atom(atom, wanted)) => {
                    truth(&formula.atoms[atom], 0, &scene).map(|is| Some(is == wanted))
                }
                (truth, _) => Ok(truth.copied()),
            };
            let step = formula.ltl.advance(&due, &mut known).and_then(|options| {
                let is_fair = fairness.iter().map(|(condition, first_part)| truth(condition, *first_part, &scene));
                Ok((options, is_fair.collect::<Result<Vec<_>, _>>()?))
            });
            match step {
                Ok((options, is_fair)) => found.extend(options.into_iter().map(|obligations| Node {
                    position,
                    points: points[count..].into(),
                    obligations,
                    is_fair: is_fair.clone(),
                })),
                Err(Blocked::Open(open)) => pending.extend(scene.split(open)?),
                Err(Blocked::Halted(halt)) => return Err(halt.into()),
            }
        }
        Ok(found)
    };

    let undone = "the body can hold beside these runs";
    let (mut nodes, mut edges): (Numbered<Node>, _) =
        (successors(None, 0)?.into_iter().collect(), Adjacency::default());
    let mut expanded = 0;
    while let Some(node) = nodes.get_index(expanded) {
        let next = Some(node.position + 1).filter(|next| *next < given.len()).or(loops_to);
        let found = successors(Some(node), next.ok_or_else(|| crate::invalid(undone))?)?;
        edges.push(found.into_iter().map(|node| nodes.insert_full(node).0 as u32));
        expanded += 1;
    }
    let is_fair = |members: &[u32]| {
        (0..fairness.len()).all(|condition| members.iter().any(|member| nodes[*member as usize].is_fair[condition]))
    };
    require(!has_fair_cycle(&edges, |node| &nodes[node as usize].obligations, is_fair, meter.budget)?, undone)?;
    for (run, walker) in walkers.iter_mut().enumerate().filter(|_| count == 0 && formula.heeds_stopped_runs()) {
        let mut hangs = walker.hangs(meter.budget);
        for at in std::iter::once(None).chain(nodes.iter().map(|node| Some(&node.points[run]))) {
            if walker.may_stop(at, &mut hangs, meter)? {
                return Ok(Search::Stopping);
            }
        }
    }
    let past_last = nodes.iter().map(|node| node.position + 1).max().unwrap_or(0);
    Ok(Search::Exhausted { decided_at: (past_last < given.len()).then_some(past_last) })
}
