//! `tr` on bytes, as GNU's is. bashkit's treats other characters than ASCII differently.

use bashkit::{BuiltinContext, ExecResult};

use crate::refusal::Attempt;

pub(crate) fn run(context: &BuiltinContext) -> Result<ExecResult, Attempt> {
    let count = (context
        .args
        .iter()
        .take_while(|it| it.len() > 1 && it.starts_with('-')))
    .count();
    let (options, sets) = context.args.split_at(count);
    let [complements, deletes, squeezes] =
        ['c', 'd', 's'].map(|letter| options.concat().contains(letter));
    let unknown = || format!("use `tr {}`", context.args.join(" "));
    let sets = sets.iter().map(|set| members(set.as_bytes()));
    let mut sets = sets.collect::<Option<Vec<_>>>().ok_or_else(unknown)?;
    if let Some(first) = sets.first_mut().filter(|_| complements) {
        *first = (0..=u8::MAX).filter(|byte| !first.contains(byte)).collect();
    }

    // What each byte becomes, or `None` if it is deleted.
    let table = |byte: u8| match (sets.as_slice(), deletes, squeezes) {
        ([from], true, false) | ([from, _], true, true) => {
            Ok(Some(byte).filter(|it| !from.contains(it)))
        }
        ([_], false, true) => Ok(Some(byte)),
        ([from, to], false, _) if !to.is_empty() => {
            let position = from.iter().rposition(|it| *it == byte);
            Ok(position.map_or(Some(byte), |at| to.get(at).or(to.last()).copied()))
        }
        _ => Err(unknown()),
    };
    let table = (0..=u8::MAX).map(table).collect::<Result<Vec<_>, _>>()?;
    let input = context.stdin_bytes().unwrap_or_default().iter();
    let mut output = Vec::from_iter(input.filter_map(|&byte| *table.get(usize::from(byte))?));
    if let Some(squeezed) = sets.last().filter(|_| squeezes) {
        output.dedup_by(|later, earlier| later == earlier && squeezed.contains(later));
    }
    Ok(ExecResult::ok_bytes(output))
}

fn members(mut set: &[u8]) -> Option<Vec<u8>> {
    let mut members = Vec::new();
    while !set.is_empty() {
        set = match set {
            [b'[', b':', rest @ ..] => {
                let (name, rest) = str::from_utf8(rest).ok()?.split_once(":]")?;
                members.extend((0..0x80).filter(class(name)?));
                rest.as_bytes()
            }
            [b'[', b'=', ..] | [b'[', _, b'*', ..] => return None,
            _ => match single(set)? {
                (first, [b'-', rest @ ..]) if !rest.is_empty() => {
                    let (last, rest) = single(rest).filter(|(last, _)| *last >= first)?;
                    members.extend(first..=last);
                    rest
                }
                (byte, rest) => {
                    members.push(byte);
                    rest
                }
            },
        };
    }
    Some(members)
}

/// The byte or the escape at the start of `set`, and the rest.
fn single(set: &[u8]) -> Option<(u8, &[u8])> {
    Some(match set {
        [b'\\', rest @ ..]
            if let count @ 1.. = rest
                .iter()
                .take(3)
                .take_while(|it| it.is_ascii_digit())
                .count() =>
        {
            let (digits, rest) = rest.split_at(count);
            (
                u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?,
                rest,
            )
        }
        [b'\\', b'n', rest @ ..] => (b'\n', rest),
        [b'\\', b'r', rest @ ..] => (b'\r', rest),
        [b'\\', b't', rest @ ..] => (b'\t', rest),
        [b'\\', b'a' | b'b' | b'f' | b'v', ..] | [] => return None,
        [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
    })
}

fn class(name: &str) -> Option<fn(&u8) -> bool> {
    Some(match name {
        "alnum" => u8::is_ascii_alphanumeric,
        "alpha" => u8::is_ascii_alphabetic,
        "blank" => |byte| b" \t".contains(byte),
        "cntrl" => u8::is_ascii_control,
        "digit" => u8::is_ascii_digit,
        "lower" => u8::is_ascii_lowercase,
        "print" => |byte| (b' '..=b'~').contains(byte),
        "punct" => u8::is_ascii_punctuation,
        "space" => |byte| matches!(byte, b'\t'..=b'\r' | b' '),
        "upper" => u8::is_ascii_uppercase,
        _ => return None,
    })
}
