//! NuSMV's constants, operators and built-in functions, in terms of the core's.

use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Function, Numbered, Type, UnaryOp, Value};
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::modules::unsupported;

/// How many operations an operand may have and still be written out twice.
const MOST_COPIED: u64 = 64;

pub fn integer(value: impl Into<BigInt>, span: Span) -> Expr {
    Expr::constant(Value::int(value), Type::Int, span)
}

pub fn cast(operand: &Expr, ty: &Type) -> Expr {
    if operand.ty() == ty {
        operand.clone()
    } else {
        Expr::new(ExprKind::Cast(operand.clone()), ty.clone(), operand.span())
    }
}

pub fn compare(op: BinaryOp, left: &Expr, right: &Expr) -> Expr {
    Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), Type::Bool, left.span())
}

fn compute(op: BinaryOp, left: &Expr, right: &Expr, span: Span) -> Expr {
    let ty = if left.ty().is_integer() { Type::Int } else { left.ty().clone() };
    Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), ty, span)
}

fn negative(operand: &Expr) -> Expr {
    let ty = if operand.ty().is_integer() { Type::Int } else { operand.ty().clone() };
    Expr::new(ExprKind::Unary(UnaryOp::Negate, operand.clone()), ty, operand.span())
}

/// The type as NuSMV calls it.
fn describe(ty: &Type) -> String {
    match ty {
        Type::Bool => "a boolean".into(),
        Type::Enum(_) => "a symbol".into(),
        Type::Word { bits, signed } => format!("{} word[{bits}]", if *signed { "a signed" } else { "an unsigned" }),
        _ => "an integer".into(),
    }
}

fn mismatch<T>(wanted: &str, found: &Expr) -> Read<T> {
    Err(Diagnostic::new(found.span(), format!("expected {wanted}, found {}", describe(found.ty()))))
}

pub fn constant_integer(expr: &Expr) -> Read<i64> {
    if let Type::Word { .. } = expr.ty() {
        return mismatch("an integer", expr).map_err(|error| error.help("write it as a plain number, such as `3`"));
    }
    constant_number(expr)
}

/// The value of a constant integer or word.
pub fn constant_number(expr: &Expr) -> Read<i64> {
    let value = expr.known_value().filter(|_| expr.ty().is_number());
    let number = value.and_then(|value| i64::try_from(value.as_int()).ok());
    number.ok_or_else(|| Diagnostic::new(expr.span(), "expected a constant integer of at most 64 bits"))
}

pub fn word_type(bits: i64, signed: bool, span: Span) -> Read<Type> {
    if (1..=64).contains(&bits) {
        Ok(Type::Word { bits: bits as u32, signed })
    } else {
        unsupported(span, "a word with other than 1 to 64 bits")
    }
}

/// A decimal number, or a word such as `0ub4_0101`.
pub fn number(text: &str, span: Span) -> Read<Expr> {
    let word = || {
        let lower = text.to_ascii_lowercase();
        let (head, digits) = lower.strip_prefix('0')?.split_once('_')?;
        let (base, width) = head.strip_prefix(['u', 's']).unwrap_or(head).split_at_checked(1)?;
        let radix: u32 = [("b", 2), ("o", 8), ("d", 10), ("h", 16)].into_iter().find(|pair| pair.0 == base)?.1;
        let digits = digits.replace('_', "");
        let bits = if width.is_empty() && radix != 10 {
            digits.len() as i64 * i64::from(radix.ilog2())
        } else {
            width.parse().ok()?
        };
        // A signed decimal is a magnitude, and the others are patterns of bits.
        let is_magnitude = radix == 10 && head.starts_with('s');
        let most = if is_magnitude { 1 << (bits.clamp(1, 127) - 1) } else { (1 << bits.clamp(0, 127)) - 1 };
        let value = u128::from_str_radix(&digits, radix).ok().filter(|value| *value <= most)?;
        Some(
            word_type(bits, head.starts_with('s'), span)
                .map(|ty| Expr::constant(Value::Int(ty.wrap(value.into())), ty, span)),
        )
    };
    let plain = text.parse::<i128>().ok().map(|value| Ok(integer(value, span)));
    plain.or_else(word).unwrap_or_else(|| Err(Diagnostic::new(span, "this is no number, or does not fit its width")))
}

/// The same value as one of another type, if it can be read so. `0` and `1` serve as booleans, as formulas need.
pub fn convert(expr: &Expr, ty: &Type) -> Read<Expr> {
    let literal = expr.ty().is_integer().then(|| constant_integer(expr).ok()).flatten();
    match (ty, literal) {
        _ if expr.ty() == ty || (expr.ty().is_integer() && ty.is_integer()) => Ok(cast(expr, ty)),
        (Type::Bool, Some(bit @ (0 | 1))) => Ok(Expr::truth(bit == 1, expr.span())),
        (Type::Enum(_), None) if let ExprKind::If(test, then, otherwise) = expr.kind() => {
            Ok(either(test.clone(), convert(then, ty)?, convert(otherwise, ty)?, expr.span()))
        }
        (Type::Enum(_), _) if expr.ty().is_integer() => {
            let (low, high) = literal.map_or_else(|| bounds(expr), |number| (number, number));
            let arms = numerals(ty, expr.span()).filter(|(number, _)| (low..=high).contains(number));
            let is = |number| compare(BinaryOp::Equal, expr, &integer(number, expr.span()));
            let (conditions, values): (Vec<_>, Vec<_>) = arms.map(|(number, symbol)| (is(number), symbol)).unzip();
            let is_covered = values.len() as u64 > high.abs_diff(low);
            if is_covered { Ok(cases(&conditions, &values, expr.span())) } else { mismatch(&describe(ty), expr) }
        }
        _ => mismatch(&describe(ty), expr),
    }
}

/// The numbers that stand beside names in sets of values, each as a symbol.
fn numerals(ty: &Type, span: Span) -> impl Iterator<Item = (i64, Expr)> {
    let variants = if let Type::Enum(symbols) = ty { &symbols.variants[..] } else { &[] };
    let symbol = move |at| Expr::constant(Value::int(at), ty.clone(), span);
    variants.iter().enumerate().filter_map(move |(at, name)| Some((name.parse().ok()?, symbol(at))))
}

/// What its type says of the least and the greatest value of a number.
fn bounds(expr: &Expr) -> (i64, i64) {
    match (expr.kind(), expr.ty()) {
        (ExprKind::Cast(operand), Type::Int) => bounds(operand),
        (_, Type::Bool) => (0, 1),
        (_, Type::Range { low, high }) => (*low, *high),
        _ => (i64::MIN, i64::MAX),
    }
}

/// Applies a formula that repeats its operands. Large ones become arguments of a function, or nesting would double the size.
fn sharing(operands: &[Expr], span: Span, formula: impl FnOnce(&[Expr]) -> Expr) -> Expr {
    if operands.iter().all(|operand| operand.cost() <= MOST_COPIED) {
        return formula(operands);
    }
    let parameters: Vec<Type> = operands.iter().map(|operand| operand.ty().clone()).collect();
    let bound = parameters.iter().enumerate().map(|(level, ty)| Expr::new(ExprKind::Bound(level), ty.clone(), span));
    let body = formula(&bound.collect::<Vec<_>>());
    let (ty, function) = (body.ty().clone(), Function::new(String::new(), parameters, body));
    Expr::new(ExprKind::Call { part: 0, function, arguments: operands.to_vec() }, ty, span)
}

pub fn condition(expr: &Expr) -> Read<Expr> {
    convert(expr, &Type::Bool)
}

/// The values in one type.
pub fn unify(values: &[Expr]) -> Read<Vec<Expr>> {
    let ty = values.iter().map(Expr::ty).find(|ty| !ty.is_integer()).unwrap_or(&Type::Int);
    values.iter().map(|value| convert(value, ty)).collect()
}

/// The value of the first arm whose condition holds, or else the last value. The tree has logarithmic depth.
pub fn cases(conditions: &[Expr], values: &[Expr], span: Span) -> Expr {
    if let [only] = values {
        return only.clone();
    }
    let split = if values.len() > 16 { values.len() / 2 } else { 1 };
    let test = Expr::join(BinaryOp::Or, &conditions[..split], span);
    let [early, late] =
        [0..split, split..values.len()].map(|arms| cases(&conditions[arms.clone()], &values[arms], span));
    Expr::new(ExprKind::If(test, early, late), values[0].ty().clone(), span)
}

fn either(test: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
    let ty = then.ty().clone();
    Expr::new(ExprKind::If(test, then, otherwise), ty, span)
}

pub fn equal(left: &Expr, right: &Expr) -> Read<Expr> {
    match (left.ty(), right.ty()) {
        (a, b) if a.is_integer() && b.is_integer() => Ok(compare(BinaryOp::Equal, left, right)),
        (Type::Enum(_), b) if b.is_integer() => equal(right, left),
        // A number that is in no set of values is no symbol.
        (a, Type::Enum(_)) if a.is_integer() && numerals(right.ty(), right.span()).next().is_some() => {
            let (span, is) = (left.span(), |a: &Expr, b: &Expr| compare(BinaryOp::Equal, a, b));
            let (low, high) = constant_integer(left).map_or_else(|_| bounds(left), |number| (number, number));
            let possible = numerals(right.ty(), span).filter(|(number, _)| (low..=high).contains(number));
            let both =
                |(number, symbol)| compare(BinaryOp::And, &is(left, &integer(number, span)), &is(right, &symbol));
            Ok(Expr::join(BinaryOp::Or, &possible.map(both).collect::<Vec<_>>(), span))
        }
        // Symbols of two models are equal if they are spelt alike.
        (Type::Enum(a), Type::Enum(b)) if a != b => {
            let is = |side: &Expr, at| {
                compare(BinaryOp::Equal, side, &Expr::constant(Value::int(at), side.ty().clone(), side.span()))
            };
            let others: Numbered<&String> = b.variants.iter().collect();
            let both =
                |(at, name)| Some(compare(BinaryOp::And, &is(left, at), &is(right, others.get_index_of(&name)?)));
            Ok(Expr::join(
                BinaryOp::Or,
                &a.variants.iter().enumerate().filter_map(both).collect::<Vec<_>>(),
                left.span(),
            ))
        }
        _ => unify(&[left.clone(), right.clone()]).map(|pair| compare(BinaryOp::Equal, &pair[0], &pair[1])),
    }
}

fn numbers(operands: &[Expr]) -> Read<Vec<Expr>> {
    match operands.iter().find(|operand| !operand.ty().is_number()) {
        Some(other) => mismatch("a number", other),
        None => unify(operands),
    }
}

fn word(operand: &Expr) -> Read<(i64, bool)> {
    if let Type::Word { bits, signed } = *operand.ty() {
        Ok((bits.into(), signed))
    } else {
        mismatch("a word", operand)
    }
}

pub fn prefix(operator: &str, operand: &Expr, span: Span) -> Read<Expr> {
    Ok(match (operator, operand.ty()) {
        ("-", _) => negative(&numbers(std::slice::from_ref(operand))?[0]),
        ("+", _) => numbers(std::slice::from_ref(operand))?.remove(0),
        (_, Type::Word { .. }) => Expr::new(ExprKind::Unary(UnaryOp::Not, operand.clone()), operand.ty().clone(), span),
        _ => condition(operand)?.negated(),
    })
}

pub fn infix(operator: &str, operands: &[Expr], span: Span) -> Read<Expr> {
    use BinaryOp::*;
    let (left, right) = (&operands[0], &operands[1]);
    let on_words = word(left).is_ok();
    let op = match operator {
        "=" => return equal(left, right),
        "!=" => return equal(left, right).map(|equal| equal.negated()),
        "xnor" | "<->" => return prefix("!", &infix("xor", operands, span)?, span),
        "->" => return infix("|", &[prefix("!", left, span)?, right.clone()], span),
        "&" | "|" | "xor" if !on_words => {
            let operands = operands.iter().map(condition).collect::<Read<Vec<_>>>()?;
            return Ok(match operator {
                "xor" => compare(Equal, &operands[0], &operands[1]).negated(),
                _ => Expr::join(if operator == "&" { And } else { Or }, &operands, span),
            });
        }
        "<<" | ">>" => {
            let (width, _) = numbers(&operands[1..]).and(word(left))?;
            // A shift by more than the width is an error in NuSMV.
            let is_within = constant_number(right).is_ok_and(|distance| (0..=width).contains(&distance));
            let distance = if is_within { right.clone() } else { cast(right, &Type::Range { low: 0, high: width }) };
            return Ok(compute(if operator == "<<" { ShiftLeft } else { ShiftRight }, left, &distance, span));
        }
        "::" => {
            let (high, low) = (word(left)?.0, word(right)?.0);
            let ty = word_type(high + low, false, span)?;
            let shifted = compute(ShiftLeft, &cast(left, &ty), &integer(low, span), span);
            return Ok(compute(BitOr, &shifted, &cast(&cast(right, &word_type(low, false, span)?), &ty), span));
        }
        "&" => BitAnd,
        "|" => BitOr,
        "xor" => BitXor,
        "<" => Less,
        "<=" => AtMost,
        ">" => Greater,
        ">=" => AtLeast,
        "+" => Add,
        "-" => Subtract,
        "*" => Multiply,
        "/" => Divide,
        "mod" => Remainder,
        _ => return Err(Diagnostic::new(span, format!("`{operator}` cannot stand inside a value"))),
    };
    let operands = numbers(operands)?;
    let (left, right) = (&operands[0], &operands[1]);
    Ok(match op {
        Less | AtMost | Greater | AtLeast => compare(op, left, right),
        // NuSMV rounds towards zero.
        Divide | Remainder if !on_words => sharing(&operands, span, |pair| {
            let (left, right) = (&pair[0], &pair[1]);
            let mirrored = negative(&compute(op, &negative(left), right, span));
            either(compare(AtLeast, left, &integer(0, span)), compute(op, left, right, span), mirrored, span)
        }),
        _ => fold(op, &operands, span),
    })
}

/// Applies an associative operator in a tree of logarithmic depth.
fn fold(op: BinaryOp, operands: &[Expr], span: Span) -> Expr {
    let (left, right) = operands.split_at(operands.len() / 2);
    if left.is_empty() { right[0].clone() } else { compute(op, &fold(op, left, span), &fold(op, right, span), span) }
}

/// `operand[high:low]`.
pub fn bits(operand: &Expr, high: &Expr, low: &Expr, span: Span) -> Read<Expr> {
    let (high, low) = (constant_integer(high)?, constant_integer(low)?);
    if !(0..=high).contains(&low) || high >= word(operand)?.0 {
        return Err(Diagnostic::new(span, "the word has no such bits"));
    }
    Ok(cast(
        &compute(BinaryOp::ShiftRight, operand, &integer(low, span), span),
        &word_type(high - low + 1, false, span)?,
    ))
}

pub fn call(name: &str, arguments: &[Expr], span: Span) -> Read<Expr> {
    let extreme = |op, a: &Expr, b: &Expr| either(compare(op, a, b), a.clone(), b.clone(), span);
    Ok(match (name, arguments) {
        ("toint" | "toInt", [a]) if !matches!(a.ty(), Type::Enum(_)) => cast(a, &Type::Int),
        ("bool" | "toBool", [a]) if !matches!(a.ty(), Type::Enum(_)) => {
            equal(&cast(a, &Type::Int), &integer(0, span))?.negated()
        }
        ("word1", [a]) => cast(&condition(a)?, &word_type(1, false, span)?),
        ("signed" | "unsigned", [a]) => cast(a, &word_type(word(a)?.0, name == "signed", span)?),
        ("sizeof", [a]) => integer(word(a)?.0, span),
        ("uwconst" | "swconst", [a, width]) => {
            let (a, ty) = (convert(a, &Type::Int)?, word_type(constant_number(width)?, name == "swconst", span)?);
            if constant_integer(&a).is_ok_and(|number| !ty.contains(&Value::int(number))) {
                return Err(Diagnostic::new(a.span(), format!("this does not fit {}", describe(&ty))));
            }
            cast(&a, &ty)
        }
        ("extend", [a, more]) if constant_integer(more)? >= 0 => {
            cast(a, &word_type(word(a)?.0.saturating_add(constant_integer(more)?), word(a)?.1, span)?)
        }
        ("resize", [a, width]) => {
            let ((old, signed), new) = (word(a)?, constant_integer(width)?);
            let ty = word_type(new, signed, span)?;
            if !signed || new >= old {
                return Ok(cast(a, &ty));
            }
            // A signed word keeps its sign, and the bits below the new place of that.
            sharing(arguments, span, |both| {
                let (whole, half) = (cast(&both[0], &Type::Int), integer(1u64 << (new - 1), span));
                let low = compute(BinaryOp::Remainder, &whole, &half, span);
                let below_zero = compute(BinaryOp::Subtract, &low, &half, span);
                cast(&either(compare(BinaryOp::Less, &whole, &integer(0, span)), below_zero, low, span), &ty)
            })
        }
        ("abs", [_]) => {
            sharing(&numbers(arguments)?, span, |one| extreme(BinaryOp::Greater, &one[0], &negative(&one[0])))
        }
        ("min" | "max", [_, _]) => {
            let op = if name == "min" { BinaryOp::Less } else { BinaryOp::Greater };
            sharing(&numbers(arguments)?, span, |pair| extreme(op, &pair[0], &pair[1]))
        }
        ("count", [_, ..]) => {
            let ones = arguments.iter().map(|argument| Ok(cast(&condition(argument)?, &Type::Int)));
            fold(BinaryOp::Add, &ones.collect::<Read<Vec<_>>>()?, span)
        }
        _ => return unsupported(span, &format!("the function `{name}`, with these arguments,")),
    })
}
