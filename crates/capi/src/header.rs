//! Writes `chordal.h` from the very definitions that Rust compiles, so that the two cannot differ.
//!
//! Functions are defined in [`exports!`] and structs in [`structs!`], which keep their names, types and comments. Each
//! type that crosses the boundary is a [`CType`], and is declared when the first function needs it. Tools such as
//! cbindgen read the source instead, and would not see what these macros and the tables of the IR's flags make.

use std::collections::HashSet;
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

const INTRODUCTION: &str = "\
/* Chordal's C API: build a module, and compile it to an object, to assembly or into memory.
 * This file is generated from the crate chordal-capi.
 *
 * Each function of the builder and of the JIT does what the Rust method of its name does; docs/library.md is the guide.
 * A function that can fail returns an error, which is null on success and else the caller's to free. The builder's
 * functions return none: the builder keeps the first misuse, does nothing more, and chordal_finish reports it.
 * Strings are UTF-8 and end with a zero. Nothing that is passed in is kept. Freeing null does nothing. An object may be
 * used from any thread, but from only one at a time, except a JIT and a version.
 */
#ifndef CHORDAL_H
#define CHORDAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {
#endif
";

const ENDING: &str = "
#ifdef __cplusplus
}
#endif

#endif
";

/// Lists wrap before this column.
const WIDTH: usize = 120;

/// The text of the header, with the functions that each of `sections` declares.
pub(crate) fn write(sections: &[fn(&mut Header)]) -> String {
    let mut header = Header::default();
    sections.iter().for_each(|declare| declare(&mut header));
    let Header { types, functions, .. } = header;
    format!("{INTRODUCTION}\n#define CHORDAL_VERSION \"{}\"\n\n{types}{functions}{ENDING}", env!("CARGO_PKG_VERSION"))
}

/// The header so far.
#[derive(Default)]
pub(crate) struct Header {
    types: String,
    functions: String,
    declared: HashSet<&'static str>,
}

impl Header {
    /// Declares a type, unless it has been. `declaration` may first declare those that it needs.
    pub fn declare(
        &mut self,
        name: &'static str,
        doc: &[&str],
        declaration: impl FnOnce(&mut Header) -> String,
    ) -> String {
        if self.declared.insert(name) {
            let declaration = declaration(self);
            self.types += &format!("{}{declaration}\n", comment("", doc));
        }
        name.into()
    }

    pub fn section(&mut self, doc: &[&str]) {
        self.functions += &format!("\n{}", comment("", doc));
    }

    pub fn function(&mut self, doc: &[&str], declarator: String, params: &[String]) {
        self.functions += &format!("{}{});\n", comment("", doc), wrapped(format!("{declarator}("), params));
    }

    /// The declaration of a name that has a type.
    pub fn declarator<T: CType>(&mut self, name: &str) -> String {
        let ty = T::spell(self);
        format!("{ty}{}{}", if ty.ends_with('*') { "" } else { " " }, name.trim_start_matches('_'))
    }
}

pub(crate) fn comment(indent: &str, lines: &[&str]) -> String {
    if lines.is_empty() { String::new() } else { format!("{indent}/*{} */\n", lines.join(&format!("\n{indent} *"))) }
}

/// Appends items with commas between them, on as many lines as they need.
fn wrapped(mut text: String, items: &[String]) -> String {
    for (index, item) in items.iter().enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        if index > 0 {
            text += if column + item.len() + 4 > WIDTH { ",\n    " } else { ", " };
        }
        text += item;
    }
    text
}

/// `enum { .. }` with a member for each name, which is in Rust's style, and may go on to give its value.
pub(crate) fn enumeration(prefix: &str, members: impl IntoIterator<Item = String>) -> String {
    let shout = |member: String| {
        let mut shouted = prefix.to_owned();
        let mut follows_small_letter = false;
        for letter in member.chars() {
            if follows_small_letter && letter.is_uppercase() {
                shouted.push('_');
            }
            follows_small_letter = letter.is_lowercase();
            shouted.push(letter.to_ascii_uppercase());
        }
        shouted
    };
    wrapped("enum {\n    ".into(), &members.into_iter().map(shout).collect::<Vec<_>>()) + "\n}"
}

/// A type that C has too.
pub(crate) trait CType {
    /// How C spells it. The header has declared it afterwards.
    fn spell(header: &mut Header) -> String;

    /// The same as the element of an array.
    fn spell_element(header: &mut Header) -> String {
        Self::spell(header)
    }
}

macro_rules! built_in {
    ($($type:ty = $name:literal;)*) => {$(
        impl CType for $type {
            fn spell(_: &mut Header) -> String {
                $name.into()
            }
        }
    )*};
}

built_in! {
    () = "void";
    bool = "bool";
    u16 = "uint16_t";
    i32 = "int32_t";
    u32 = "uint32_t";
    i64 = "int64_t";
    u64 = "uint64_t";
    usize = "size_t";
    f64 = "double";
    *mut u8 = "uint8_t *";
    *const c_char = "const char *";
    *const () = "const void *";
    *mut c_void = "void *";
}

impl CType for u8 {
    fn spell(_: &mut Header) -> String {
        "uint8_t".into()
    }

    /// Anything may be passed as bytes.
    fn spell_element(_: &mut Header) -> String {
        "void".into()
    }
}

pub(crate) fn pointer_to_const(pointee: String) -> String {
    if pointee.ends_with('*') { pointee + "const *" } else { format!("const {pointee} *") }
}

impl<T: CType> CType for &T {
    fn spell(header: &mut Header) -> String {
        pointer_to_const(T::spell(header))
    }
}

impl<T: CType> CType for &mut T {
    fn spell(header: &mut Header) -> String {
        header.declarator::<T>("*")
    }
}

impl<T: CType> CType for Box<T> {
    fn spell(header: &mut Header) -> String {
        <&mut T>::spell(header)
    }
}

/// Of a pointer, which may then be null. For any other, the compiler warns that it is not fit for C.
impl<T: CType> CType for Option<T> {
    fn spell(header: &mut Header) -> String {
        T::spell(header)
    }
}

impl<T: CType> CType for MaybeUninit<T> {
    fn spell(header: &mut Header) -> String {
        T::spell(header)
    }
}

/// Names types that C sees only through pointers.
macro_rules! opaque {
    ($($type:ty = $name:literal;)*) => {$(
        impl $crate::header::CType for $type {
            fn spell(header: &mut $crate::header::Header) -> String {
                header.declare($name, &[], |_| format!("typedef struct {0} {0};", $name))
            }
        }
    )*};
}

/// Defines structs for both languages.
macro_rules! structs {
    ($(
        $(#[doc = $doc:literal])*
        $vis:vis struct $type:ident $(<$life:lifetime>)? = $name:literal {
            $($(#[doc = $field_doc:literal])* $field_vis:vis $field:ident: $field_type:ty,)*
        }
    )*) => {$(
        $(#[doc = $doc])*
        #[repr(C)]
        $vis struct $type $(<$life>)? {
            $($(#[doc = $field_doc])* $field_vis $field: $field_type,)*
        }

        impl $(<$life>)? $crate::header::CType for $type $(<$life>)? {
            fn spell(header: &mut $crate::header::Header) -> String {
                header.declare($name, &[$($doc),*], |header| {
                    let fields = [$(format!(
                        "{}    {};\n",
                        $crate::header::comment("    ", &[$($field_doc),*]),
                        header.declarator::<$field_type>(stringify!($field)),
                    )),*];
                    format!("typedef struct {{\n{}}} {};", fields.concat(), $name)
                })
            }
        }
    )*};
}

/// Exports functions, and defines `declare`, which adds them to the header as one section.
macro_rules! exports {
    (
        $(#![doc = $title:literal])+
        $($(#[doc = $doc:literal])* fn $name:ident($($param:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*
    ) => {
        $(
            $(#[doc = $doc])*
            #[unsafe(no_mangle)]
            extern "C" fn $name($($param: $type),*) $(-> $result)? $body
        )*

        #[allow(unused_parens, reason = "they are the type of no result")]
        pub(crate) fn declare(header: &mut $crate::header::Header) {
            header.section(&[$($title),+]);
            $(
                let declarator = header.declarator::<($($result)?)>(stringify!($name));
                let params = [$(header.declarator::<$type>(stringify!($param))),*];
                header.function(&[$($doc),*], declarator, &params);
            )*
        }
    };
}

pub(crate) use {exports, opaque, structs};
