//! The functions and macros of clang's `arm_neon.h` and `arm_fp16.h`, whose names all start with `v`.

use super::{Function, Param};

/// Parts of the names of functions that Chordal lacks: those on `bfloat16`, those that compute with floats of 8 bits, and
/// those of Armv8.9 and later.
const LEFT_OUT: &[&str] = &["bf16", "vbf", "_fpm", "vluti", "vldap1", "vstl1", "vamax", "vamin", "vscale"];

/// `text` is that of the preprocessed headers.
pub fn functions(text: &str) -> Vec<Function> {
    let all = text.lines().filter_map(|line| inline_function(line).or_else(|| function_macro(line)));
    all.filter(|function| !LEFT_OUT.iter().any(|part| function.name.contains(part))).collect()
}

/// `static ... uint8x8_t vadd_u8(uint8x8_t __p0, uint8x8_t __p1) {`
fn inline_function(line: &str) -> Option<Function> {
    let (head, params) = line.strip_prefix("static ")?.strip_suffix(") {")?.rsplit_once('(')?;
    let mut words = head.rsplit(' ');
    let (name, result) = (words.next().filter(|name| name.starts_with('v'))?, words.next()?);
    let param = |param: &str| Some(Param::Value(param.rsplit_once(' ')?.0.into()));
    Some(function(name, params.split(", ").map(param).collect::<Option<_>>()?, Some(result)))
}

/// A macro copies each value to a variable of its type, as in `int8x8_t __s0 = __p0;`, and declares `__ret`. Only the
/// first parameter can be a pointer.
fn function_macro(line: &str) -> Option<Function> {
    let (name, rest) = line.strip_prefix("#define ")?.split_once('(').filter(|(name, _)| name.starts_with('v'))?;
    let (params, body) = rest.split_once(')')?;
    let statements = || body.split([';', '{']).map(|statement| statement.split_whitespace().collect::<Vec<_>>());
    let param = |(at, param): (usize, &str)| {
        let copy = statements().find(|words| matches!(words[..], [_, _, "=", from] if from == param));
        match copy {
            Some(words) => Param::Value(words[0].into()),
            None if at == 0 => Param::Pointer,
            None => Param::Immediate,
        }
    };
    let result = statements().find(|words| matches!(words[..], [_, variable] if variable.starts_with("__ret")));
    Some(function(name, params.split(',').enumerate().map(param).collect(), result.map(|words| words[0])))
}

fn function(name: &str, params: Vec<Param>, result: Option<&str>) -> Function {
    let is_made_of = |&bytes: &usize| result.is_some_and(|ty| ty.starts_with(&format!("float{}", 8 * bytes)));
    let float_bytes = [2, 4, 8].into_iter().find(is_made_of).unwrap_or(0);
    Function { name: name.into(), params, has_result: result.is_some(), float_bytes }
}
