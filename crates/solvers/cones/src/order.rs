//! Which variable to decide next: of those that a conflict of this question has met, the most active (VSIDS).

use super::Variable;

const DECAY: f32 = 0.95;
const MAX_ACTIVITY: f32 = 1e20;
const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub struct Order {
    activities: Vec<f32>,
    /// What a conflict adds, less 1.
    bump: f32,
    heap: Vec<u32>,
    /// By variable, its place in the heap, and whether a conflict of this question has met it.
    places: Vec<u32>,
    is_met: Vec<bool>,
    met: Vec<u32>,
}

impl Order {
    pub fn grow(&mut self) {
        self.activities.push(0.0);
        self.places.push(ABSENT);
        self.is_met.push(false);
    }

    pub fn clear(&mut self) {
        for variable in self.met.drain(..) {
            (self.places[variable as usize], self.is_met[variable as usize]) = (ABSENT, false);
        }
        self.heap.clear();
    }

    pub fn bump(&mut self, variable: Variable) {
        self.activities[variable] += 1.0 + self.bump;
        self.met.extend((!std::mem::replace(&mut self.is_met[variable], true)).then_some(variable as u32));
        if self.places[variable] != ABSENT {
            self.rise(self.places[variable] as usize);
        }
    }

    pub fn decay(&mut self) {
        self.bump = (1.0 + self.bump) / DECAY - 1.0;
        if self.bump > MAX_ACTIVITY {
            self.activities.iter_mut().for_each(|activity| *activity /= MAX_ACTIVITY);
            self.bump /= MAX_ACTIVITY;
        }
    }

    /// For a variable that has just lost its value.
    #[inline]
    pub fn release(&mut self, variable: Variable) {
        if self.is_met[variable] && self.places[variable] == ABSENT {
            self.heap.push(variable as u32);
            self.rise(self.heap.len() - 1);
        }
    }

    pub fn pop(&mut self) -> Option<Variable> {
        let (top, last) = (*self.heap.first()?, self.heap.pop()?);
        self.places[top as usize] = ABSENT;
        if top != last {
            let mut at = 0;
            while let Some(mut child) = Some(2 * at + 1).filter(|child| *child < self.heap.len()) {
                child +=
                    usize::from(self.heap.get(child + 1).is_some_and(|right| self.is_before(*right, self.heap[child])));
                if !self.is_before(self.heap[child], last) {
                    break;
                }
                self.put(self.heap[child], at);
                at = child;
            }
            self.put(last, at);
        }
        Some(top as usize)
    }

    fn is_before(&self, a: u32, b: u32) -> bool {
        self.activities[a as usize] > self.activities[b as usize]
    }

    fn put(&mut self, variable: u32, at: usize) {
        (self.heap[at], self.places[variable as usize]) = (variable, at as u32);
    }

    fn rise(&mut self, mut at: usize) {
        let variable = self.heap[at];
        while at > 0 && self.is_before(variable, self.heap[(at - 1) / 2]) {
            self.put(self.heap[(at - 1) / 2], at);
            at = (at - 1) / 2;
        }
        self.put(variable, at);
    }
}
