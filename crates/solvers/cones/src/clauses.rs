//! The clauses of a solver in one array, each watched by its first two literals.

use super::{Lit, SWITCH, Value};

/// The learnt clauses that are kept at first, and by how many that grows each time that half of them go.
const FIRST_LIMIT: usize = 2000;
const LIMIT_STEP: usize = 200;

/// Before its literals a clause has its length and its glue: the number of levels that it spanned when it was learnt.
const HEADER: usize = 2;
const GIVEN: u32 = 0;
const REMOVED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Watch {
    pub clause: u32,
    /// Another of its literals. While that is true the clause need not be read.
    pub blocker: Lit,
}

#[derive(Default)]
pub struct Clauses {
    arena: Vec<u32>,
    /// By literal, the clauses to visit when it becomes false.
    pub watches: Vec<Vec<Watch>>,
    /// Those that have the switch.
    temporary: Vec<u32>,
    learnt: usize,
    reductions: usize,
    waste: usize,
}

impl Clauses {
    pub fn grow(&mut self) {
        self.watches.extend([Vec::new(), Vec::new()]);
    }

    #[inline]
    pub fn literals(&mut self, clause: u32) -> &mut [Lit] {
        let (start, length) = (clause as usize + HEADER, self.arena[clause as usize] as usize);
        &mut self.arena[start..start + length]
    }

    pub fn get(&self, clause: u32) -> &[Lit] {
        &self.arena[clause as usize + HEADER..][..self.arena[clause as usize] as usize]
    }

    /// A learnt clause has a glue.
    pub fn add(&mut self, literals: &[Lit], glue: Option<u32>) -> u32 {
        let clause = self.arena.len() as u32;
        self.arena.extend([literals.len() as u32, glue.unwrap_or(GIVEN)]);
        self.arena.extend_from_slice(literals);
        self.watches[literals[0] as usize].push(Watch { clause, blocker: literals[1] });
        self.watches[literals[1] as usize].push(Watch { clause, blocker: literals[0] });
        match literals.contains(&(SWITCH ^ 1)) {
            true => self.temporary.push(clause),
            false => self.learnt += usize::from(glue.is_some()),
        }
        clause
    }

    pub fn remove_temporary(&mut self) {
        let mut watched = Vec::new();
        for clause in std::mem::take(&mut self.temporary) {
            watched.extend_from_slice(&self.get(clause)[..2]);
            self.waste += HEADER + self.get(clause).len();
            self.arena[clause as usize + 1] = REMOVED;
        }
        watched.sort_unstable();
        watched.dedup();
        for lit in watched {
            self.watches[lit as usize].retain(|watch| self.arena[watch.clause as usize + 1] != REMOVED);
        }
    }

    pub fn is_untidy(&self) -> bool {
        self.has_too_many() || self.waste > self.arena.len() / 2 + FIRST_LIMIT
    }

    fn has_too_many(&self) -> bool {
        self.learnt + self.temporary.len() > FIRST_LIMIT + LIMIT_STEP * self.reductions
    }

    /// At level 0, after propagation. If there are too many learnt clauses, the half with the most glue goes.
    pub fn tidy(&mut self, values: &[Value]) {
        let (mut all, mut at) = (Vec::new(), 0);
        while let Some(&[length, glue]) = self.arena.get(at..at + HEADER) {
            let literals = &self.arena[at + HEADER..][..length as usize];
            all.extend(
                (glue != REMOVED && !literals.iter().any(|lit| values[*lit as usize] == Value::True))
                    .then_some((glue, at)),
            );
            at += HEADER + length as usize;
        }
        if self.has_too_many() {
            all.sort_by_key(|&(glue, at)| (glue, if glue == GIVEN { at } else { usize::MAX - at }));
            let given = all.partition_point(|(glue, _)| *glue == GIVEN);
            all.truncate(given + (all.len() - given) / 2);
            self.reductions += 1;
        }
        let old = std::mem::take(&mut self.arena);
        self.watches.iter_mut().for_each(Vec::clear);
        (self.temporary, self.learnt, self.waste) = (Vec::new(), 0, 0);
        for (glue, at) in all {
            self.add(&old[at + HEADER..][..old[at] as usize], Some(glue).filter(|glue| *glue != GIVEN));
        }
    }
}
