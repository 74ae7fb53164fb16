//! The frames of IC3. A lemma is a cube that no run gets to within so many steps, and each frame has a solver of its own.

use twinproof_budget::Budget;
use twinproof_model::circuit::{Literal, Netlist};

use super::Cube;
use twinproof_cones::{Graph, Solver};

/// A solver is built again once it has this many more clauses for lemmas than twice those that still count.
const MAX_STALE: usize = 200;

struct Lemma {
    cube: Cube,
    /// A bit for each of its literals, to rule out most subsets at once.
    signature: u64,
}

struct Frame {
    /// Those that are not known to hold in the next frame.
    lemmas: Vec<Lemma>,
    solver: Solver,
    clauses: usize,
}

pub struct Frames<'a> {
    netlist: &'a Netlist,
    graph: Graph<'a>,
    known: &'a [Vec<Literal>],
    budget: &'a Budget,
    frames: Vec<Frame>,
    /// The lemmas that hold in all frames to come.
    lasting: Vec<Cube>,
    lowest_changed: usize,
}

fn signature(cube: &[Literal]) -> u64 {
    cube.iter().fold(0, |bits, literal| bits | 1 << (literal.index() % 61))
}

fn is_subset(small: &[Literal], large: &[Literal]) -> bool {
    let mut rest = large.iter();
    small.iter().all(|literal| rest.find(|other| *other >= literal) == Some(literal))
}

impl<'a> Frames<'a> {
    pub fn new(netlist: &'a Netlist, graph: Graph<'a>, known: &'a [Vec<Literal>], budget: &'a Budget) -> Self {
        let mut frames =
            Self { netlist, graph, known, budget, frames: Vec::new(), lasting: Vec::new(), lowest_changed: 1 };
        frames.open();
        for latch in netlist.latches() {
            let (own, first) = (Literal::of(latch), netlist.latch(latch).first);
            if first != own {
                [[own, !first], [!own, first]].into_iter().for_each(|clause| frames.solver(0).require(graph, clause));
            }
        }
        frames
    }

    /// A solver with these lemmas and the lasting ones.
    pub fn solver_with<'c>(&self, cubes: impl IntoIterator<Item = &'c Cube>) -> Solver {
        let mut solver = Solver::new(self.budget);
        solver.require(self.graph, [self.netlist.constraint]);
        self.known.iter().for_each(|clause| solver.require(self.graph, clause.iter().copied()));
        let mut require = |cube: &Cube| solver.require(self.graph, cube.iter().map(|literal| !*literal));
        self.lasting.iter().for_each(&mut require);
        cubes.into_iter().for_each(require);
        solver
    }

    pub fn open(&mut self) {
        for level in 1..self.frames.len() {
            let lemmas = || self.frames[level..].iter().flat_map(|frame| &frame.lemmas);
            if self.frames[level].clauses > 2 * lemmas().count() + MAX_STALE {
                let solver = self.solver_with(lemmas().map(|lemma| &lemma.cube));
                (self.frames[level].clauses, self.frames[level].solver) = (lemmas().count(), solver);
            }
        }
        self.frames.push(Frame { lemmas: Vec::new(), solver: self.solver_with([]), clauses: 0 });
    }

    pub fn top(&self) -> usize {
        self.frames.len() - 1
    }

    pub fn solver(&mut self, level: usize) -> &mut Solver {
        &mut self.frames[level].solver
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.frames.iter().map(|frame| frame.lemmas.len()).collect()
    }

    /// The shortest first.
    pub fn lemmas(&self, level: usize) -> Vec<Cube> {
        let mut cubes: Vec<Cube> = self.frames[level].lemmas.iter().map(|lemma| lemma.cube.clone()).collect();
        cubes.sort_by_key(Vec::len);
        cubes
    }

    pub fn all(&self) -> Vec<Cube> {
        (1..=self.top()).flat_map(|level| self.lemmas(level)).chain(self.lasting.iter().cloned()).collect()
    }

    pub fn forget_up_to(&mut self, level: usize) {
        self.frames[..=level].iter_mut().for_each(|frame| frame.lemmas.clear());
    }

    /// It is a lemma of the top frame, or there is only the first frame.
    pub fn add_for_good(&mut self, cube: Cube) {
        self.frames.last_mut().into_iter().for_each(|top| top.lemmas.retain(|lemma| lemma.cube != cube));
        self.lasting.push(cube);
    }

    pub fn has(&self, cube: &[Literal], level: usize) -> bool {
        let bits = signature(cube);
        self.frames[level].lemmas.iter().any(|lemma| lemma.signature == bits && lemma.cube == cube)
    }

    /// The lowest frame that has got a lemma since this was last asked. In the frames below it, no lemma can move up.
    pub fn take_lowest_changed(&mut self) -> usize {
        let top = self.top();
        std::mem::replace(&mut self.lowest_changed, top)
    }

    /// Whether an initial state is in a cube.
    pub fn meets_start(&self, cube: &[Literal]) -> bool {
        let mut firsts: Vec<Literal> =
            cube.iter().map(|it| self.netlist.latch(it.node()).first ^ it.is_negated()).collect();
        firsts.sort_unstable();
        firsts.first() != Some(&Literal::FALSE) && !firsts.windows(2).any(|pair| pair[0] == !pair[1])
    }

    /// The lemmas of a frame that have only literals of this cube.
    pub fn covering(&self, cube: &[Literal], level: usize) -> impl Iterator<Item = &Cube> {
        let bits = signature(cube);
        let lemmas = self.frames[level].lemmas.iter();
        lemmas
            .filter(move |lemma| lemma.signature & !bits == 0 && is_subset(&lemma.cube, cube))
            .map(|lemma| &lemma.cube)
    }

    /// The highest frame from this one on in which one lemma rules out the cube.
    pub fn blocking_level(&self, cube: &[Literal], least: usize) -> Option<usize> {
        (least..=self.top()).rfind(|level| self.covering(cube, *level).next().is_some())
    }

    pub fn add(&mut self, cube: Cube, level: usize) {
        let bits = signature(&cube);
        for (at, frame) in self.frames[..=level].iter_mut().enumerate().skip(1).rev() {
            let mut was_there = false;
            frame.lemmas.retain(|other| {
                let is_weaker = bits & !other.signature == 0 && is_subset(&cube, &other.cube);
                was_there |= is_weaker && other.cube.len() == cube.len();
                !is_weaker
            });
            // A frame that has lost a lemma may have none left.
            self.lowest_changed = self.lowest_changed.min(at);
            if was_there {
                break;
            }
            frame.solver.require(self.graph, cube.iter().map(|literal| !*literal));
            frame.clauses += 1;
        }
        self.frames[level].lemmas.push(Lemma { cube, signature: bits });
    }
}
