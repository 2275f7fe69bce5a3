//! The functions and macros of clang's `immintrin.h` and the headers that it includes.

use super::{Function, Param};

/// The functions that `headers` declare, which are named without `intrin.h`. `text` has clang's line markers.
pub fn functions(text: &str, headers: &[&str]) -> Vec<Function> {
    let (mut functions, mut code, mut is_wanted) = (Vec::new(), String::new(), false);
    for line in text.lines() {
        if let Some(marker) = line.strip_prefix("# ") {
            let file = marker.split('"').nth(1).and_then(|path| path.rsplit('/').next()).unwrap_or("");
            is_wanted = headers.contains(&&*file.replace("intrin", "").replace(".h", ""));
        } else if is_wanted && line.starts_with('#') {
            functions.extend(function_macro(line));
        } else if is_wanted {
            code.push_str(line);
            code.push(' ');
        }
    }
    functions.extend(outermost(&code).split(';').filter_map(declaration));
    functions
}

/// The code with a semicolon in the place of each body, and without attributes.
fn outermost(code: &str) -> String {
    let (mut outer, mut depth) = (String::new(), 0);
    for letter in code.replace("extern \"C\"", "").chars() {
        match letter {
            '{' => depth += 1,
            '(' if depth > 0 || outer.trim_end().ends_with("__attribute__") => depth += 1,
            '}' | ')' if depth > 0 => {
                depth -= 1;
                if depth == 0 {
                    outer = outer.trim_end().trim_end_matches("__attribute__").to_owned();
                    outer.push(if letter == '}' { ';' } else { ' ' });
                }
            }
            _ if depth == 0 => outer.push(letter),
            _ => {}
        }
    }
    outer
}

/// `static __inline__ __m128 _mm_add_ss(__m128 __a, __m128 __b)`
fn declaration(text: &str) -> Option<Function> {
    let (head, params) = text.trim().strip_suffix(')')?.split_once('(')?;
    let (result, name) = head.trim().rsplit_once(' ')?;
    let param = |param: &str| match param.contains('*') {
        true => Some(Param::Pointer),
        false => Some(Param::Value(param.trim().rsplit_once(' ')?.0.into())),
    };
    let params =
        if params.trim() == "void" { Vec::new() } else { params.split(',').map(param).collect::<Option<_>>()? };
    let result = result.split_whitespace().next_back()?;
    let float_bytes = match result {
        "float" | "__m128" | "__m256" | "__m512" => 4,
        "double" | "__m128d" | "__m256d" | "__m512d" => 8,
        _ => 0,
    };
    Some(Function { name: name.into(), params, has_result: result != "void", float_bytes })
}

/// A macro casts most of its parameters to their types, as in `(__v4si)(__m128i)(a)`. Its name tells the others.
fn function_macro(line: &str) -> Option<Function> {
    let (name, rest) = line.strip_prefix("#define ")?.split_once('(')?;
    if name.starts_with("__") || name.contains(|letter: char| letter == ' ' || letter.is_uppercase()) {
        return None;
    }
    let (params, body) = rest.split_once(')')?;
    let params: Vec<_> = params.split(',').filter(|param| !param.is_empty()).collect();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let float_bytes = match name.rsplit('_').next()? {
        "ps" | "ss" => 4,
        "pd" | "sd" => 8,
        _ => 0,
    };
    let length = name.strip_prefix("_mm").and_then(|rest| rest.split('_').next()).filter(|bits| !bits.is_empty());
    let vector = format!("__m{}{}", length.unwrap_or("128"), ["i", "", "d"][float_bytes / 4]);
    let has_no_immediate =
        has(&["ceil", "floor", "test_", "load", "broadcast", "getbv", "setbv", "madd52", "_dpb", "_dpw", "var_"])
            || params.len() == 1;
    let param = |(at, param): (usize, &&str)| {
        let cast = body.split_once(&format!(")({param})")).and_then(|(before, _)| Some(before.rsplit_once('(')?.1));
        match cast {
            _ if at + 1 == params.len() && !has_no_immediate => immediate(name),
            Some(ty) if ty.contains('*') => Param::Pointer,
            _ if has(&["load"]) => Param::Pointer,
            // This one casts its first parameter to the wrong type.
            _ if (name, at) == ("_mm_mask_i32gather_pd", 0) => Param::Value(vector.clone()),
            Some(ty) if !ty.starts_with("__v") => Param::Value(ty.into()),
            _ if (name, at) == ("_mm_insert_pi16", 1) => Param::Value("int".into()),
            _ if has(&["_pi8", "_pi16"]) => Param::Value("__m64".into()),
            _ if name == "_cvtss_sh" => Param::Value("float".into()),
            _ if name == "_mm_broadcastsi128_si256" => Param::Value("__m128i".into()),
            _ => Param::Value(vector.clone()),
        }
    };
    let params = params.iter().enumerate().map(param).collect();
    Some(Function { name: name.into(), params, has_result: !has(&["prefetch", "setbv"]), float_bytes })
}

/// The immediate of a macro, with values of its own where clang names no range or a few would miss much.
fn immediate(name: &str) -> Param {
    match name {
        _ if name.contains("gather") => Param::OneOf(&[1, 4, 8]),
        _ if name.contains("clmul") => Param::OneOf(&[0x00, 0x01, 0x10, 0x11]),
        _ if name.contains("ternarylogic") => Param::OneOf(&[0x96, 0xca]),
        "_mm_prefetch" | "_mm_sha1rnds4_epu32" => Param::OneOf(&[0, 1, 2, 3]),
        "_mm_insert_ps" | "_mm_aeskeygenassist_si128" => Param::OneOf(&[0x00, 0x61, 0xd6]),
        "_mm_shuffle_pi16" => Param::OneOf(&[0x1b, 0x62]),
        _ if name.contains("_dp_") || name.contains("mpsadbw") => Param::OneOf(&[0x15, 0x72, 0xff]),
        _ if name.contains("cmpistr") || name.contains("cmpestr") => Param::OneOf(&[0x00, 0x0c, 0x45, 0x7a]),
        _ if name.starts_with("_mm_cmp_") => Param::OneOf(&[0, 3, 6]),
        _ if name.starts_with("_mm256_cmp_") => Param::OneOf(&[1, 8, 13, 30]),
        _ if name.contains("gf2p8affine") => Param::OneOf(&[0, 0x63]),
        _ if name.contains("round_") => Param::OneOf(&[0, 1, 4, 10, 11]),
        "_cvtss_sh" | "_mm_cvtps_ph" | "_mm256_cvtps_ph" => Param::OneOf(&[0, 2, 4]),
        _ => Param::Immediate,
    }
}
