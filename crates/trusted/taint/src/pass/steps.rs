//! The steps and the ends of blocks that are not quick.

use twinproof_machine::{Binary, Divide, LeakKind, Obstacle, Reg, Unary, mask};

use super::{Break, Concern, Going, Method, Pass, Path};
use crate::code::{Action, BlockId, End, Other, Slot, Step, Transfer};
use crate::domain::State;
use crate::domain::range::Range;
use crate::domain::value::Value;

const DIVISION_FAULT: &str = "may divide by zero, or have a quotient that does not fit";
const UNKNOWN_TARGET: &str = "jumps to an address that could not be worked out";

impl Pass<'_> {
    fn get(&self, slot: Slot) -> Value {
        self.program.file[slot as usize]
    }

    fn address(&mut self, base: Slot, offset: i32) -> Going<Value> {
        let address = self.graph.binary(Binary::Add, 64, self.get(base), Value::known(i64::from(offset) as u64));
        self.leak(LeakKind::Address, address)
    }

    pub(super) fn slow_step(&mut self, step: Step, others: &[Other]) -> Going {
        let bytes = usize::from(step.bits / 8);
        match step.action {
            Action::Load1 | Action::Load2 | Action::Load4 | Action::Load8 => {
                let address = self.address(step.a, step.b as i32)?;
                let value = self.load(address, bytes)?;
                self.proof.reads_secret |= value.secret != 0;
                self.program.file[step.to as usize] = value;
                Ok(())
            }
            Action::Store1 | Action::Store2 | Action::Store4 | Action::Store8 => {
                let address = self.address(step.a, step.b as i32)?;
                self.store(address, bytes, self.get(step.to))
            }
            _ => self.other(others[step.c as usize]),
        }
    }

    fn other(&mut self, other: Other) -> Going {
        match other {
            Other::Divide(divide, operands, results) => {
                let [high, low, divisor] = operands.map(|slot| {
                    let operand = self.graph.unary(Unary::Copy, divide.bits, self.program.file[slot as usize]);
                    self.leak(LeakKind::Division, operand)
                });
                let values = self.divide(&divide, high?, low?, divisor?)?;
                results.into_iter().zip(values).for_each(|(slot, value)| self.program.file[slot as usize] = value);
                Ok(())
            }
            Other::Copy { to, from, length } => {
                let operands = [self.address(to, 0)?, self.address(from, 0)?, self.address(length, 0)?];
                self.copy(operands)
            }
            Other::Fill { to, byte, length } => {
                let operands = [self.address(to, 0)?, self.address(length, 0)?];
                self.fill(operands, self.get(byte))
            }
            Other::Request { request, to, length } => {
                let operands = [self.address(to, 0)?, self.address(length, 0)?];
                self.request(request, operands)
            }
            Other::Assume(test) => {
                let test = self.leak(LeakKind::Assumption, self.get(test))?;
                self.state.facts = self.state.facts.given(&self.graph, test, true).ok_or(Break::Dead)?;
                Ok(())
            }
        }
    }

    /// The results are only bounded, since few addresses and branches need more.
    fn divide(&mut self, divide: &Divide, high: Value, low: Value, divisor: Value) -> Going<[Value; 2]> {
        let (bits, all) = (divide.bits, mask(divide.bits));
        if high.secret | low.secret | divisor.secret != 0 {
            return Ok([Value::secret(all); 2]);
        }
        let ranges = [self.bounds(high)?, self.bounds(low)?, self.bounds(divisor)?];
        if let [Some(high), Some(low), Some(divisor)] = ranges.map(Range::single) {
            let Some((quotient, remainder)) = divide.apply(high, low, divisor) else {
                return self.give_up(DIVISION_FAULT);
            };
            return Ok([quotient, remainder].map(Value::known));
        }
        let fault = self.division_fault(divide, [high, low, divisor]);
        self.exclude(fault, DIVISION_FAULT)?;
        let [high, low, divisor] = ranges;
        let is_natural = !divide.signed || high.high == 0 && divisor.high >> (bits - 1) == 0;
        let results = match () {
            () if !is_natural => [Range::up_to(all); 2],
            () if high.high > 0 => [Range::up_to(all), Range::up_to(divisor.high.saturating_sub(1))],
            () => [
                Range { low: low.low / divisor.high.max(1), high: low.high / divisor.low.max(1) },
                Range::up_to(low.high.min(divisor.high.saturating_sub(1))),
            ],
        };
        Ok(results.map(|range| self.graph.fresh(Value::public(all), range, None)))
    }

    /// It is 1 if there is a fault. With a sign it is also 1 for a dividend that needs its high word.
    fn division_fault(&mut self, divide: &Divide, [high, low, divisor]: [Value; 3]) -> Value {
        let (bits, graph) = (divide.bits, &mut self.graph);
        if !divide.signed {
            let fits = graph.binary(Binary::Less, bits, high, divisor);
            return graph.not(fits);
        }
        let signs = graph.binary(Binary::SignedShiftRight, bits, low, Value::known((bits - 1).into()));
        let is_short = graph.binary(Binary::Equal, bits, high, signs);
        let is_least = graph.binary(Binary::Equal, bits, low, Value::known(1 << (bits - 1)));
        let is_minus_one = graph.binary(Binary::Equal, bits, divisor, Value::known(u64::MAX));
        let faults = [graph.not(is_short), graph.not(divisor), graph.binary(Binary::And, 64, is_least, is_minus_one)];
        faults.into_iter().fold(Value::known(0), |any, fault| graph.binary(Binary::Or, 64, any, fault))
    }

    /// Gives the next block if there is only one.
    pub(super) fn slow_end(&mut self, id: BlockId, end: &End) -> Going<BlockId> {
        match *end {
            End::Jump(next) => Ok(next),
            End::Branch { test, then, otherwise } => self.branch(id, self.get(test), [then, otherwise]),
            End::Computed(transfer, target) => self.computed(id, transfer, self.get(target)),
            End::Done => {
                self.proof.asks_for_processor |= self.get(Reg::ASKED_FOR_PROCESSOR.0.into()).truth() != Some(false);
                Err(Break::Dead)
            }
            End::Fault(ref text) => self.stop(Concern::Obstacle(Obstacle::Fault(self.instruction, text.clone()))),
            End::Unsupported(ref text) => {
                self.stop(Concern::Obstacle(Obstacle::Unsupported(self.instruction, text.clone())))
            }
        }
    }

    fn branch(&mut self, id: BlockId, test: Value, targets: [BlockId; 2]) -> Going<BlockId> {
        match self.state.facts.estimate(&self.graph, test, false).ok_or(Break::Dead)? {
            Range { high: 0, .. } => return Ok(targets[1]),
            Range { low: 1.., .. } => return Ok(targets[0]),
            _ if self.proof.method != Method::Paths && test.secret == 0 => self.consider_cases(test)?,
            _ => {}
        }
        if test.secret != 0 {
            let is_zero = self.graph.not(test);
            self.leak(LeakKind::Branch, is_zero)?;
        }
        let (facts, block) = match [true, false].map(|truth| self.state.facts.given(&self.graph, test, truth)) {
            [None, None] => return Err(Break::Dead),
            [Some(facts), None] => (facts, targets[0]),
            [None, Some(facts)] => (facts, targets[1]),
            [Some(yes), Some(no)] => {
                let mut paths = targets.map(|block| Path { state: self.snapshot(), block, pause: None });
                (paths[0].state.facts, paths[1].state.facts) = (yes, no);
                return self.fork(id, Transfer::Jump, paths.into());
            }
        };
        self.state.facts = facts;
        Ok(block)
    }

    fn computed(&mut self, id: BlockId, transfer: Transfer, target: Value) -> Going<BlockId> {
        let target = self.leak(LeakKind::Target, target)?;
        if let Some(address) = self.state.facts.estimate(&self.graph, target, true).ok_or(Break::Dead)?.single() {
            return self.transfer(transfer, address);
        }
        self.has_choices = true;
        let Some((pivot, range)) = self.state.facts.pivot(&self.graph, target) else {
            self.consider_cases(target)?;
            return self.give_up(UNKNOWN_TARGET);
        };
        let mut paths = Vec::new();
        for case in range.low..=range.high {
            let mut facts = self.state.facts.clone();
            let targets =
                facts.narrow(pivot, Range::only(case)).and_then(|()| facts.estimate(&self.graph, target, true));
            let Some(targets) = targets else { continue };
            let Some(address) = targets.single() else { return self.give_up(UNKNOWN_TARGET) };
            let calls = self.state.calls.clone();
            let block = self.transfer(transfer, address)?;
            paths.push(Path { state: State { facts, ..self.snapshot() }, block, pause: None });
            self.state.calls = calls;
        }
        self.fork(id, transfer, paths)
    }
}
