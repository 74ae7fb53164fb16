//! Random runs, 64 at a time. In each run each input has a bias of its own, so that a reset stays off, an enable stays on and
//! an operand is sparse in some of them.

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_miter::{Miter, Place};
use twinproof_model::circuit::{Lanes, Literal, Stimulus};

use crate::selection::{Copying, Selection};
use twinproof_cones::{Graph, Solver, luby};

/// So many gates are evaluated in one unit of work.
pub const GATES_PER_WORK: usize = 64;
/// How often runs that break the constraint draw again, and then how often they take the solver's values.
const REDRAWS: usize = 3;
const REPAIRS: usize = 3;
/// The length of a run is this times a member of Luby's sequence.
const LENGTH_UNIT: usize = 160;
/// How many values of inputs a counterexample may have.
const MAX_VALUES: usize = 1 << 28;
/// The cycles between two selections.
const SELECTION_PERIOD: usize = 12;
const MAX_CYCLES: usize = 1 << 17;

/// By lane, how an input is drawn.
#[derive(Clone, Copy, Default)]
struct Bias {
    /// A bit of the first is set if the input is drawn at all. The others each make it rarer where they are not set.
    masks: [u64; 4],
    inverts: u64,
    /// It mostly keeps its value.
    lingers: u64,
}

impl Bias {
    fn new(rng: &mut Rng) -> Self {
        let mut half = || rng.u64(..);
        Self { masks: [half() | half(), half(), half(), half()], inverts: half(), lingers: half() & half() }
    }

    /// This one in the given lanes, and the other in the rest.
    fn or(self, lanes: u64, other: Self) -> Self {
        let mix = |own: u64, other: u64| own & lanes | other & !lanes;
        let masks = std::array::from_fn(|at| mix(self.masks[at], other.masks[at]));
        Self { masks, inverts: mix(self.inverts, other.inverts), lingers: mix(self.lingers, other.lingers) }
    }

    fn copied(self, copying: Copying) -> Self {
        let [inverts, lingers] = [self.inverts, self.lingers].map(|word| copying.apply(word));
        Self { masks: self.masks.map(|mask| copying.apply(mask)), inverts, lingers }
    }

    fn draw(&self, rng: &mut Rng, before: u64, changes: u64) -> u64 {
        let ([is_drawn, half, quarter, rare], a, b) = (self.masks, rng.u64(..), rng.u64(..));
        let rarely = a.rotate_left(17) & b.rotate_left(29) & a.rotate_left(43);
        let value = (is_drawn & a & (b | half) & (b.rotate_left(11) | quarter) & (rarely | rare)) ^ self.inverts;
        let stays = self.lingers & !changes;
        before & stays | value & !stays
    }
}

pub struct Simulator<'a> {
    miter: &'a Miter,
    budget: &'a Budget,
    /// The cone of the constraint.
    guarded: Vec<usize>,
}

/// 64 runs that start with the same cycles, and then go their own ways.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub seed: u64,
    pub cycles: usize,
    /// Whether runs give way to better ones.
    pub selects: bool,
    pub prefix: Option<&'a Stimulus>,
}

/// The lane that a run was in, from its first cycle to its last, given what was copied after each.
fn ancestors(last: u32, copyings: &[Option<Copying>]) -> Vec<u32> {
    let mut lanes = vec![last; copyings.len() + 1];
    for (cycle, copying) in copyings.iter().enumerate().rev() {
        lanes[cycle] = copying.map_or(lanes[cycle + 1], |copying| copying.parent(lanes[cycle + 1]));
    }
    lanes
}

impl<'a> Simulator<'a> {
    pub fn new(miter: &'a Miter, budget: &'a Budget) -> Self {
        Self { miter, budget, guarded: miter.netlist.aig.cone([miter.netlist.constraint]) }
    }

    /// Ever longer runs, until one gets to the bad signal.
    pub fn search(&self) -> Result<Stimulus, Stop> {
        let longest = MAX_CYCLES.min(MAX_VALUES / self.miter.netlist.inputs().end);
        for seed in 1.. {
            let cycles = (LENGTH_UNIT * luby(seed) as usize).min(longest);
            if let Some(found) =
                self.run(Round { seed: !seed, cycles, selects: seed % 3 != 1, prefix: None }, |_, _| {})?
            {
                return Ok(found);
            }
        }
        unreachable!("the budget ends first")
    }

    /// Shows each cycle with the lanes that have got to it, and gives a run that gets to the bad signal.
    pub fn run(&self, round: Round, mut look: impl FnMut(&[u64], u64)) -> Result<Option<Stimulus>, Stop> {
        let Some(lanes) = self.follow(round, &mut look)? else { return Ok(None) };
        let (netlist, mut stimulus) = (&self.miter.netlist, Stimulus::default());
        self.follow(round, &mut |values, _| {
            let lane = lanes[stimulus.cycles.len()];
            let is_set = |node: &usize| values[*node] >> lane & 1 == 1;
            if stimulus.cycles.is_empty() {
                stimulus.start = netlist.latches().filter(is_set).collect();
            }
            stimulus.cycles.push(netlist.inputs().filter(is_set).collect());
        })?;
        Ok(Some(stimulus))
    }

    /// By leaf. In most lanes the bits of a word have one.
    fn biases(&self, rng: &mut Rng) -> Vec<Bias> {
        let words: Vec<(u64, Bias)> =
            self.miter.words.iter().map(|_| (rng.u64(..) | rng.u64(..), Bias::new(rng))).collect();
        let bias = |place: &Place| {
            let (lanes, shared) = words.get(place.word).copied().unwrap_or_default();
            shared.or(lanes, Bias::new(rng))
        };
        self.miter.places.iter().map(bias).collect()
    }

    /// A copy has the biases of its parent, but for those of a few words.
    fn inherit(&self, biases: &mut [Bias], copying: Copying, rng: &mut Rng) {
        let (fresh, changed) = (self.biases(rng), copying.lanes & rng.u64(..));
        let lanes: Vec<u64> = self.miter.words.iter().map(|_| changed & rng.u64(..) & rng.u64(..)).collect();
        for input in self.miter.netlist.inputs() {
            biases[input] = fresh[input].or(lanes[self.miter.places[input].word], biases[input].copied(copying));
        }
    }

    /// Gives the lane of such a run in each cycle.
    fn follow(&self, round: Round, look: &mut dyn FnMut(&[u64], u64)) -> Result<Option<Vec<u32>>, Stop> {
        let (netlist, mut rng) = (&self.miter.netlist, Rng::with_seed(round.seed));
        let (mut biases, mut selection) = (self.biases(&mut rng), round.selects.then(|| Selection::new(self.miter)));
        let mut copyings: Vec<Option<Copying>> = Vec::new();
        let (mut values, mut alive, mut solver) = (vec![0u64; netlist.aig.node_count()], u64::MAX, None);
        for node in netlist.latches() {
            let random = biases[node].draw(&mut rng, 0, u64::MAX);
            values[node] = round.prefix.map_or(random, |prefix| u64::all(prefix.start.contains(node)));
        }
        netlist.start(&mut values);
        let given = round.prefix.map_or(&[][..], |prefix| &prefix.cycles);
        for cycle in 0..given.len() + round.cycles {
            if let Some(inputs) = given.get(cycle) {
                netlist.inputs().for_each(|node| values[node] = u64::all(inputs.contains(node)));
            } else {
                let changes = if cycle == 0 { u64::MAX } else { rng.u64(..) & rng.u64(..) & rng.u64(..) };
                for node in netlist.inputs() {
                    let turn = self.miter.places[node].word as u32;
                    values[node] = biases[node].draw(&mut rng, values[node], changes.rotate_left(turn));
                }
                self.meet_constraint(&mut values, alive, cycle == 0, &mut rng, &mut solver)?;
            }
            netlist.aig.evaluate(netlist.gates(), &mut values);
            self.budget.spend(1 + ((values.len() + 8 * netlist.inputs().len()) / GATES_PER_WORK) as u64)?;
            look(&values, alive);
            alive &= netlist.constraint.value(&values);
            match alive & self.miter.bad.value(&values) {
                0 if alive == 0 => break,
                0 => netlist.tick(&mut values),
                bad => return Ok(Some(ancestors(bad.trailing_zeros(), &copyings))),
            }
            selection.iter_mut().for_each(|selection| selection.observe(&values));
            let is_due = cycle >= given.len() && (cycle + 1).is_multiple_of(SELECTION_PERIOD);
            if let Some(copying) =
                *copyings.push_mut(selection.as_mut().filter(|_| is_due).map(|it| it.select(alive, &mut rng)))
            {
                values[netlist.leaves()].iter_mut().chain([&mut alive]).for_each(|word| *word = copying.apply(*word));
                self.inherit(&mut biases, copying, &mut rng);
            }
        }
        Ok(None)
    }

    fn meet_constraint(
        &self,
        values: &mut [u64],
        alive: u64,
        is_first: bool,
        rng: &mut Rng,
        solver: &mut Option<Solver>,
    ) -> Result<(), Stop> {
        let netlist = &self.miter.netlist;
        let (leaves, gates) =
            self.guarded.split_at(self.guarded.partition_point(|node| netlist.leaves().contains(node)));
        let is_free = |node: usize| netlist.inputs().contains(&node) || is_first && netlist.starts_free(node);
        for attempt in 0..REDRAWS + REPAIRS {
            netlist.aig.evaluate(gates.iter().copied(), values);
            let broken = alive & !netlist.constraint.value(values);
            if broken == 0 {
                break;
            }
            let solution = if attempt < REDRAWS {
                None
            } else {
                let (solver, graph) =
                    (solver.get_or_insert_with(|| Solver::new(self.budget)), Graph { aig: &netlist.aig, fanouts: &[] });
                let is_fixed =
                    |node: &&usize| !is_free(**node) && (!is_first || netlist.latch(**node).first.is_constant());
                let state = leaves
                    .iter()
                    .filter(is_fixed)
                    .map(|it| Literal::of(*it) ^ (values[*it] >> broken.trailing_zeros() & 1 == 0));
                solver.shuffle(rng);
                if solver.solve(graph, &Vec::from_iter(state.chain([netlist.constraint])), None, 1000)? != Some(true) {
                    break;
                }
                Some(&*solver)
            };
            for &node in leaves.iter().filter(|node| is_free(**node)) {
                let new = solution.and_then(|it| it.value(Literal::of(node))).map_or_else(|| rng.u64(..), u64::all);
                values[node] = values[node] & !broken | new & broken;
            }
            if is_first {
                netlist.start(values);
            }
        }
        Ok(())
    }
}
