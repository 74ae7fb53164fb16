//! The cells of Yosys that store nothing, with the meaning that its `simlib.v` gives them. What is `x` there is any value.

use twinproof_bits::{Gates, Number, Wiring};
use twinproof_model::circuit::{Literal, MAX_WIDTH};
use twinproof_source::Diagnostic;

use super::Reader;
use super::json::Cell;

impl Reader<'_> {
    /// The bits of `Y`. Those that are missing are 0.
    pub(super) fn combinational(&mut self, cell: &Cell) -> Result<Vec<Literal>, Diagnostic> {
        let Some(kind) = cell.kind.strip_prefix('$').filter(|kind| !kind.starts_with("paramod")) else {
            let error =
                self.error(cell, format!("the module `{}` has no body, so what it passes on is unknown", cell.kind));
            return Err(error.help("give it a body that says how its outputs depend on its inputs"));
        };
        let ([a, b, s], width) = (["A", "B", "S"].map(|port| self.port(cell, port)), cell.port("Y").len());
        if a.len().max(width) > MAX_WIDTH {
            return Err(self.error(cell, format!("a word has at most {MAX_WIDTH} bits")));
        }
        let may_be_unknown = matches!(kind, "div" | "mod" | "shiftx" | "anyseq" | "pow");
        let unknown = self.unknown(if may_be_unknown { width } else { 0 }, Some(cell));
        let wiring = &self.wiring;
        let is_signed = cell.is_set("A_SIGNED") && (b.is_empty() || cell.is_set("B_SIGNED"));
        let [x, y] = [&a, &b].map(|bits| wiring.number(bits, is_signed));
        let any = |bits: &[Literal]| wiring.aig().any(bits.iter().copied());
        let parity = || a.iter().fold(Literal::FALSE, |parity, bit| wiring.xor(&parity, bit));
        let bitwise = |op: &dyn Fn(&Literal, &Literal) -> Literal| x.bitwise(&y, op).low_bits(width);
        Ok(match kind {
            "pos" | "buf" => x.low_bits(width),
            "neg" => x.like(0).minus(&x).low_bits(width),
            "not" => bitwise(&|a, _| !*a),
            "and" => bitwise(&|a, b| wiring.and(a, b)),
            "or" => bitwise(&|a, b| !wiring.and(&!*a, &!*b)),
            "xor" => bitwise(&|a, b| wiring.xor(a, b)),
            "xnor" => bitwise(&|a, b| !wiring.xor(a, b)),
            "reduce_and" => vec![wiring.aig().all(a.iter().copied())],
            "reduce_or" | "reduce_bool" => vec![any(&a)],
            "reduce_xor" => vec![parity()],
            "reduce_xnor" => vec![!parity()],
            "logic_not" => vec![!any(&a)],
            "logic_and" => vec![wiring.and(&any(&a), &any(&b))],
            "logic_or" => vec![any(&[any(&a), any(&b)])],
            "eq" | "eqx" => vec![x.equals(&y)],
            "ne" | "nex" => vec![!x.equals(&y)],
            "lt" => vec![x.is_less(&y)],
            "gt" => vec![y.is_less(&x)],
            "le" => vec![!y.is_less(&x)],
            "ge" => vec![!x.is_less(&y)],
            "add" => x.plus(&y).low_bits(width),
            "sub" => x.minus(&y).low_bits(width),
            "mul" => x.times(&y, Some(width as u32)).low_bits(width),
            "div" | "mod" => {
                let (quotient, remainder) = x.divided(&y, false);
                wiring.choose(any(&b), &if kind == "div" { quotient } else { remainder }.low_bits(width), &unknown)
            }
            "pow" => power(wiring, cell, &a, &b, &unknown),
            "shl" | "sshl" | "shr" | "sshr" | "shift" | "shiftx" => shifted(wiring, cell, &a, &b, &unknown),
            "mux" if s.len() == 1 => wiring.choose(s[0], &b, &a),
            // Without `parallel_case`, at most one case is selected.
            "pmux" if width > 0 => {
                s.iter().zip(b.chunks(width)).fold(a, |rest, (test, case)| wiring.choose(*test, case, &rest))
            }
            "bwmux" => s.iter().zip(b.iter().zip(&a)).map(|(test, (b, a))| wiring.select(test, b, a)).collect(),
            "anyseq" => unknown,
            _ => {
                return Err(
                    self.error(cell, format!("this becomes a cell `{}` of Yosys, which is not supported", cell.kind))
                );
            }
        })
    }
}

/// By squaring. A negative power is 0, unless the base is 0, 1 or -1.
fn power(wiring: &Wiring, cell: &Cell, a: &[Literal], b: &[Literal], unknown: &[Literal]) -> Vec<Literal> {
    let (base, width) = (wiring.number(a, cell.is_set("A_SIGNED")), Some(unknown.len() as u32));
    let (mut result, mut square) = (base.like(1), base.clone());
    let needed = b.iter().rposition(|bit| *bit != Literal::FALSE).map_or(0, |last| last + 1);
    for bit in b[..needed].iter().take_while(|_| wiring.may_go_on()) {
        result = Number::select(bit, &result.times(&square, width), &result);
        square = square.times(&square, width);
    }
    let units = [1, -1].map(|unit| base.equals(&base.like(unit)));
    let is_unit = wiring.aig().any(units);
    let inverse = Number::select(&is_unit, &result, &base.like(0)).low_bits(unknown.len());
    let inverse = wiring.choose(base.equals(&base.like(0)), unknown, &inverse);
    wiring.choose(*wiring.number(b, cell.is_set("B_SIGNED")).is_negative(), &inverse, &result.low_bits(unknown.len()))
}

fn shifted<'w>(wiring: &'w Wiring, cell: &Cell, a: &[Literal], b: &[Literal], unknown: &[Literal]) -> Vec<Literal> {
    let (kind, width) = (&*cell.kind, cell.port("Y").len());
    let extended = wiring.number(a, cell.is_set("A_SIGNED"));
    let logical = extended.wrapped(width.max(a.len()) as u32, false);
    let distance = wiring.number(b, matches!(kind, "$shift" | "$shiftx") && cell.is_set("B_SIGNED"));
    let rightwards = |value: &Number<'w, Wiring>| {
        let right = value.shifted(&distance, false, None).low_bits(width);
        if *distance.is_negative() == Literal::FALSE {
            return right;
        }
        let left = value.shifted(&distance.like(0).minus(&distance), true, Some(width));
        wiring.choose(*distance.is_negative(), &left.low_bits(width), &right)
    };
    match kind {
        "$shl" | "$sshl" => extended.shifted(&distance, true, Some(width)).low_bits(width),
        "$sshr" => rightwards(&extended),
        "$shiftx" => {
            let is_inside = rightwards(&wiring.number(&vec![Literal::TRUE; a.len()], false));
            let each = is_inside.iter().zip(rightwards(&wiring.number(a, false))).zip(unknown);
            each.map(|((is_inside, bit), unknown)| wiring.select(is_inside, &bit, unknown)).collect()
        }
        _ => rightwards(&logical),
    }
}
