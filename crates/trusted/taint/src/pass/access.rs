//! Accesses at addresses that are public but not known, and operations on many bytes.

use twinproof_machine::{Binary, Request, mask};

use super::{Break, Going, Pass};
use crate::Origin;
use crate::domain::range::Range;
use crate::domain::value::Value;

/// From so few places, a load or a store is exact.
const FEW_PLACES: usize = 256;
const FEW_STORES: usize = 16;
/// An access that may be anywhere in more bytes is not followed.
const MOST_BYTES: u64 = 1 << 22;
/// An input that is larger is not followed.
const MOST_INPUT: u64 = 1 << 26;
const WORK_PER_PLACE: u64 = 4;

const OUTSIDE: &str = "may access an address outside its memory";
const TOO_WIDE: &str = "may access more addresses than can be followed";

impl Pass<'_> {
    fn read(&mut self, address: u64, bytes: usize) -> Going<Value> {
        let value = self.state.memory.load(address, bytes, &mut self.layout, &mut self.graph);
        value.map_or_else(|| self.give_up(OUTSIDE), Ok)
    }

    fn write(&mut self, address: u64, bytes: usize, value: Value) -> Going {
        let done = self.state.memory.store(address, bytes, value, &mut self.layout, &mut self.graph);
        done.map_or_else(|| self.give_up(OUTSIDE), Ok)
    }

    /// All bytes that an access may touch. Its length is not 0 in all runs.
    fn touched(&mut self, address: Value, length: Value, writes: bool) -> Going<Range> {
        let (starts, lengths) = (self.bounds(address)?, self.bounds(length)?);
        let mut last = starts.high.checked_add(lengths.high.saturating_sub(1));
        if last.is_some() && starts.span() > 0 && lengths.span() > 0 {
            let end = self.graph.binary(Binary::Add, 64, address, length);
            if starts.high.checked_add(lengths.high).is_some() {
                last = last.min(Some(self.bounds(end)?.high.saturating_sub(1).max(starts.low)));
            }
        }
        let mut range = Range { low: starts.low, high: last.unwrap_or(u64::MAX) };
        if last.is_none() || !self.layout.allows(range, writes) {
            // The solver may yet show that it stays within one segment.
            let extent = [starts.low, starts.high].into_iter().find_map(|it| self.layout.extent(it, writes));
            let Some(extent) = extent else { return self.give_up(OUTSIDE) };
            let (graph, size) = (&mut self.graph, Value::known(extent.span() + 1));
            let offset = graph.binary(Binary::Subtract, 64, address, Value::known(extent.low));
            let room = graph.binary(Binary::Subtract, 64, size, offset);
            let [starts_outside, ends_outside] =
                [(size, offset), (room, length)].map(|(a, b)| graph.binary(Binary::Less, 64, a, b));
            let is_outside = graph.binary(Binary::Or, 64, starts_outside, ends_outside);
            self.exclude(is_outside, OUTSIDE)?;
            range = range.meet(extent).unwrap_or(extent);
        }
        if range.span() >= MOST_BYTES && starts.span() | lengths.span() != 0 {
            return self.give_up(TOO_WIDE);
        }
        Ok(range)
    }

    /// The addresses that an access of so many bytes may have, in order. There is at least one.
    fn places(&mut self, address: Value, bytes: usize, writes: bool) -> Going<Vec<u64>> {
        let touched = self.touched(address, Value::known(bytes as u64), writes)?;
        let (mut places, stride) = (Vec::new(), 1 << address.unknown.trailing_zeros().min(MOST_BYTES.ilog2()));
        let mut next = touched.low.checked_add(address.ones.wrapping_sub(touched.low) % stride);
        while let Some(place) = next.filter(|&it| it <= touched.high && touched.high - it >= bytes as u64 - 1) {
            places.extend((place & !address.unknown == address.ones).then_some(place));
            next = place.checked_add(stride);
        }
        self.spend(WORK_PER_PLACE * (touched.span() / stride))?;
        if places.is_empty() { Err(Break::Dead) } else { Ok(places) }
    }

    pub(super) fn load(&mut self, address: Value, bytes: usize) -> Going<Value> {
        if address.secret != 0 {
            // There is a doubt already.
            return Ok(Value::secret(mask(8 * bytes as u8)));
        }
        let places = self.places(address, bytes, false)?;
        let values = places.iter().map(|&place| self.read(place, bytes)).collect::<Going<Vec<_>>>()?;
        // Small tables of words may hold targets. Others are mostly those of ciphers.
        let is_worth_term =
            self.graph.names_secrets || bytes >= 4 && values.iter().all(|it| it.is_known() || it.is_named());
        if values.len() == 1 || address.is_named() && values.len() <= FEW_PLACES && is_worth_term {
            return Ok(self.choose(address, &places, &values));
        }
        let bits = values.iter().fold(values[0], |all, &one| all.or(one));
        let range = values.iter().fold(values[0].range(), |all, one| all.hull(one.range()));
        Ok(if address.is_named() { self.graph.fresh(bits, range, None) } else { bits })
    }

    /// The value at the place that is the address, by bisection.
    fn choose(&mut self, address: Value, places: &[u64], values: &[Value]) -> Value {
        let half = places.len() / 2;
        if half == 0 {
            return values[0];
        }
        let is_below = self.graph.binary(Binary::Less, 64, address, Value::known(places[half]));
        let below = self.choose(address, &places[..half], &values[..half]);
        let above = self.choose(address, &places[half..], &values[half..]);
        self.graph.select(is_below, below, above)
    }

    pub(super) fn store(&mut self, address: Value, bytes: usize, value: Value) -> Going {
        if address.secret != 0 {
            return Ok(());
        }
        let places = self.places(address, bytes, true)?;
        if let [place] = places[..] {
            return self.write(place, bytes, value);
        }
        let is_exact = self.graph.names_secrets && places.len() <= FEW_STORES;
        for place in places {
            if is_exact {
                let is_here = self.graph.binary(Binary::Equal, 64, address, Value::known(place));
                let old = self.read(place, bytes)?;
                let new = self.graph.select(is_here, value, old);
                self.write(place, bytes, new)?;
            } else {
                self.blend(place, bytes, value)?;
            }
        }
        Ok(())
    }

    /// A store that either happens in both runs or in neither.
    fn blend(&mut self, address: u64, bytes: usize, value: Value) -> Going {
        let old = self.read(address, bytes)?;
        let new = old.or(value.low(8 * bytes as u8));
        let is_same = new == old && self.state.memory.is_anonymous(address, bytes, &self.layout);
        if is_same { Ok(()) } else { self.write(address, bytes, new) }
    }

    /// The operands of an operation on many bytes, the last of which is its length. Those that have only one value
    /// are made known. Gives nothing if it has no effect, or if there is a doubt about it already.
    fn settled<const N: usize>(&mut self, mut operands: [Value; N]) -> Going<Option<[Value; N]>> {
        if operands.iter().any(|it| it.secret != 0) {
            return Ok(None);
        }
        for operand in &mut operands {
            *operand = self.bounds(*operand)?.single().map_or(*operand, Value::known);
        }
        Ok(Some(operands).filter(|_| operands[N - 1] != Value::known(0)))
    }

    /// The addresses and sizes of the words in a range.
    fn words(&mut self, range: Range) -> Going<impl Iterator<Item = (u64, usize)> + use<>> {
        self.spend(range.span() / 2)?;
        Ok((range.low..=range.high).step_by(8).map(move |at| (at, (range.high - at).min(7) as usize + 1)))
    }

    pub(super) fn copy(&mut self, operands: [Value; 3]) -> Going {
        let Some([to, from, length]) = self.settled(operands)? else { return Ok(()) };
        let (target, source) = (self.touched(to, length, true)?, self.touched(from, length, false)?);
        if to.is_known() && from.is_known() && length.is_known() {
            let words: Vec<_> = self.words(source)?.map(|(at, bytes)| self.read(at, bytes)).collect::<Going<_>>()?;
            self.proof.reads_secret |= words.iter().any(|word| word.secret != 0);
            return self.words(target)?.zip(words).try_for_each(|((at, bytes), word)| self.write(at, bytes, word));
        }
        let first = self.read(source.low, 1)?;
        let any = (source.low..=source.high).try_fold(first, |any, at| self.read(at, 1).map(|byte| any.or(byte)))?;
        self.proof.reads_secret |= any.secret != 0;
        self.spend(WORK_PER_PLACE * (source.span() + target.span()))?;
        (target.low..=target.high).try_for_each(|at| self.blend(at, 1, any))
    }

    pub(super) fn fill(&mut self, operands: [Value; 2], byte: Value) -> Going {
        let Some([to, length]) = self.settled(operands)? else { return Ok(()) };
        let target = self.touched(to, length, true)?;
        self.spend(target.span())?;
        let is_exact = to.is_known() && length.is_known();
        if is_exact && byte.low(8).is_known() {
            let word = Value::known(u64::from_le_bytes([byte.ones as u8; 8]));
            return self.words(target)?.try_for_each(|(at, bytes)| self.write(at, bytes, word));
        }
        (target.low..=target.high)
            .try_for_each(|at| if is_exact { self.write(at, 1, byte) } else { self.blend(at, 1, byte) })
    }

    pub(super) fn request(&mut self, request: Request, operands: [Value; 2]) -> Going {
        let Some([to, length]) = self.settled(operands)? else { return Ok(()) };
        if !to.is_known() || !length.is_known() || length.ones > MOST_INPUT {
            return self.give_up("marks bytes whose place or number could not be worked out");
        }
        let target = self.touched(to, length, request != Request::Declassify)?;
        let is_secret = request == Request::Secret;
        for (at, bytes) in self.words(target)? {
            let all = mask(8 * bytes as u8);
            if request == Request::Declassify {
                self.declassify(at, bytes)?;
            } else {
                let origin = Origin {
                    request: self.state.requests as usize,
                    offset: (at - target.low) as usize,
                    bytes,
                    is_secret,
                };
                let bits = if is_secret { Value::secret(all) } else { Value::public(all) };
                let value = self.graph.fresh(bits, Range::ALL, Some(origin));
                self.write(at, bytes, value)?;
            }
        }
        self.state.requests += u32::from(request != Request::Declassify);
        self.proof.requests_secret |= is_secret;
        Ok(())
    }

    fn declassify(&mut self, address: u64, bytes: usize) -> Going {
        let value = self.read(address, bytes)?;
        if value.secret == 0 {
            return Ok(());
        }
        let public = if value.is_named() {
            self.state.facts.agree(value.term);
            value.declassified()
        } else {
            self.graph.fresh(value.declassified(), Range::ALL, None)
        };
        self.write(address, bytes, public)
    }
}
