//! The string comparisons of SSE4.2. Sets of positions are words with one bit for each element.

use iced_x86::Register;
use twinproof_machine::Binary::{Equal, Less, SignedLess};
use twinproof_machine::{Binary, Unary, mask};

use super::super::flags::{Flag, Source};
use super::{Lifter, Name, Vector, abi, sign_bits, splat};

impl<'b> Lifter<'b> {
    pub(super) fn compare_text(&mut self, name: &Name) -> Option<()> {
        let kind = name.whole.strip_prefix("pcmp").filter(|kind| kind.contains("str"))?;
        let (control, zero) = (self.immediate(), self.block.word(0));
        let (bits, count) = if control & 1 == 0 { (8, 16) } else { (16, 8) };
        let (all, less) = (mask(count), if control & 2 == 0 { Less } else { SignedLess });
        let [a, b] = [0, 1].map(|operand| self.read_vector(operand));
        let positions =
            |op: Binary, x: Vector<'b>, y: Vector<'b>| sign_bits(bits, &[0, 1].map(|i| x.0[i].lanes(op, bits, y.0[i])));

        // The positions before the end of each string.
        let [in_a, in_b] = [(a, abi::RAX), (b, abi::RDX)].map(|(text, register)| {
            let length = if kind.starts_with('i') {
                positions(Equal, text, Vector([zero; 4])).unary(Unary::TrailingZeros, count)
            } else {
                let length = self.block.get(register).sign_extend(if kind.ends_with("64") { 64 } else { 32 });
                length.sign(64).select(zero - length, length)
            };
            self.ones(length) & all
        });

        let spread = |j: u8| Vector([a.element(bits, j.into()) * splat(bits, 1); 4]);
        let found = match control >> 2 & 3 {
            0 => {
                (0..count).fold(zero, |any, j| any | in_a.field(j, 1).select(positions(Equal, spread(j), b), 0)) & in_b
            }
            1 => {
                let outside = |j| positions(less, b, spread(j)) | positions(less, spread(j + 1), b);
                (0..count).step_by(2).fold(zero, |any, j| any | in_a.field(j + 1, 1).select(!outside(j), 0)) & in_b
            }
            2 => positions(Equal, a, b) & in_a & in_b | (in_a | in_b) ^ all,
            // A match may be cut off by the end of the register.
            _ => (0..count).fold(self.block.word(all), |starts, j| {
                starts & in_a.field(j, 1).select((positions(Equal, spread(j), b) & in_b | !all) >> u64::from(j), all)
            }),
        };
        let found = match control >> 4 & 3 {
            1 => found ^ all,
            3 => found ^ in_b,
            _ => found,
        };

        let is_wide_or_last = control & 64 != 0;
        if kind.contains('m') {
            let expanded = self.by_elements(bits, |i| found.field(i as u8, 1).sign_extend(1));
            self.set_vector(Register::XMM0, if is_wide_or_last { expanded } else { self.words(1, |_| found) });
        } else if is_wide_or_last {
            self.set(Register::ECX, found.select(found.unary(Unary::LeadingZeros, 64) ^ 63, u64::from(count)));
        } else {
            self.set(Register::ECX, found.unary(Unary::TrailingZeros, count));
        }
        self.test(64, self.block.word(1));
        for (flag, unless) in [
            (Flag::Carry, found.equals(0)),
            (Flag::Zero, in_b.equals(all)),
            (Flag::Sign, in_a.equals(all)),
            (Flag::Overflow, !found & 1),
        ] {
            self.set_flag(flag, Source::Is(unless ^ 1));
        }
        Some(())
    }
}
