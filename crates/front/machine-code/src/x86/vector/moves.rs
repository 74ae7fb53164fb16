//! Moves of whole vectors and of their parts.

use twinproof_machine::Word;

use super::{Lifter, Name, Vector, abi, sign_bits, splat, width};

impl<'b> Lifter<'b> {
    pub(super) fn vector_move(&mut self, name: &Name) -> Option<()> {
        let (bits, zero, immediate) = (name.bits, self.block.word(0), self.immediate());
        let result = match (name.stem, name.whole) {
            ("movap" | "movup" | "movntp", _) | (_, "movdqa" | "movdqu" | "movntdq" | "movntdqa" | "lddqu") => {
                self.read_vector(1)
            }
            (_, "movd") => self.words(1, |_| self.read_vector(1).element(32, 0)),
            (_, "movq") => self.words(1, |_| self.read_vector(1).0[0]),
            ("movs", _) if self.is_memory(0) || self.is_memory(1) => self.read_vector(1),
            ("movlp", _) if self.is_memory(0) => self.read_vector(1),
            ("movhp", _) if self.is_memory(0) => self.words(1, |_| self.read_vector(1).0[1]),
            ("movs", _) => self.inserted(bits, 0, 0),
            ("movlp", _) => self.inserted(64, 0, 0),
            ("movhp" | "movlhp", _) => self.inserted(64, 1, 0),
            ("movhlp", _) => self.inserted(64, 0, 1),
            ("pinsr", _) => self.inserted(bits, immediate % name.per_half(), 0),
            ("insertp", _) => {
                let from = if self.is_memory(self.first() + 1) { 0 } else { immediate >> 6 };
                let whole = self.inserted(32, immediate >> 4 & 3, from);
                self.picked(32, &[whole], |i| (immediate >> i & 1 == 0).then_some((0, i)))
            }
            ("pextr" | "extractp", _) => {
                self.words(1, |_| self.read_vector(1).element(bits, immediate % name.per_half()))
            }
            (_, "inserti128" | "insertf128") => {
                let [a, b] = self.sources();
                self.by_words(|i| if i / 2 == immediate & 1 { b.0[i % 2] } else { a.0[i] })
            }
            (_, "extracti128" | "extractf128") => {
                let a = self.read_vector(1);
                self.by_words(|i| a.0[2 * (immediate & 1) + i])
            }
            ("pbroadcast" | "broadcasts", _) => {
                let word = self.read_vector(1).element(bits, 0);
                let word = if bits == 64 { word } else { word * splat(bits, 1) };
                self.by_words(|_| word)
            }
            (_, "broadcasti128" | "broadcastf128") => {
                let a = self.read_vector(1);
                self.by_words(|i| a.0[i % 2])
            }
            ("pmovzxb" | "pmovzxw" | "pmovzxd" | "pmovsxb" | "pmovsxw" | "pmovsxd", _) => {
                let (a, from, is_signed) = (self.read_vector(1), width(&name.stem[6..]), name.stem.contains('s'));
                self.by_elements(bits, |i| a.element(from, i).sign_extend(if is_signed { from } else { 64 }))
            }
            ("pmovmsk" | "movmskp", _) => self.words(1, |_| sign_bits(bits, &self.read_vector(1).0)),
            ("pmaskmov" | "maskmovp", _) => {
                let chosen = self.read_vector(1);
                let is_chosen = |i| chosen.element(bits, i).sign(bits);
                let address = |i| self.address + i as u64 * u64::from(bits / 8);
                if self.is_memory(0) {
                    let a = self.read_vector(2);
                    (0..self.elements(bits))
                        .for_each(|i| self.store_if(is_chosen(i), bits / 8, address(i), a.element(bits, i)));
                    return Some(());
                }
                self.by_elements(bits, |i| self.load_or(is_chosen(i), bits, address(i), zero))
            }
            ("pgatherd" | "pgatherq" | "gatherdp" | "gatherqp", _) => self.gather(bits),
            (_, "zeroupper" | "zeroall") => {
                let first = if name.whole == "zeroall" { 0 } else { 2 };
                (0..16).for_each(|number| (first..4).for_each(|word| self.block.set(abi::vector(number, word), 0)));
                return Some(());
            }
            _ => return None,
        };
        self.write_vector(0, result);
        Some(())
    }

    /// The first source with one element of the second.
    fn inserted(&self, bits: u8, to: usize, from: usize) -> Vector<'b> {
        self.picked(bits, &self.sources(), |i| Some(if i == to { (1, from) } else { (0, i) }))
    }

    fn load_or(&self, is_loaded: Word<'b>, bits: u8, address: Word<'b>, otherwise: Word<'b>) -> Word<'b> {
        is_loaded.select(self.block.load(bits / 8, self.address_if(is_loaded, address)), otherwise)
    }

    fn gather(&self, bits: u8) -> Vector<'b> {
        let (old, chosen, register) = (self.read_vector(0), self.read_vector(2), self.instruction.memory_index());
        let (indices, index_bits) = (self.get_vector(register), if self.instruction.is_vsib64() { 64 } else { 32 });
        self.write_vector(2, self.by_words(|_| self.block.word(0)));
        self.by_elements(bits, |i| {
            if i * usize::from(index_bits) >= 8 * register.size() {
                return self.block.word(0);
            }
            let address = self.address_with(indices.element(index_bits, i).sign_extend(index_bits));
            self.load_or(chosen.element(bits, i).sign(bits), bits, address, old.element(bits, i))
        })
    }
}
