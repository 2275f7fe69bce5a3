//! Lines of assembly, put together from pieces.

use super::names::{self, Speller};
use crate::exception_table::Point;
use chordal_base::Symbol;
use chordal_mach::{Anchor, Label, Names, Verbatim};
use std::io::Write;

/// Something that can stand in a line.
pub(super) trait Piece {
    fn put(&self, speller: &Speller<'_>, out: &mut Vec<u8>);
}

/// A string literal.
pub(super) struct Quoted<'a>(pub &'a [u8]);

/// The name of a section or a group.
pub(super) struct Word<'a>(pub &'a [u8]);

/// A name of the writer's own: what it marks, and the symbol that it belongs to.
#[derive(Clone, Copy)]
pub(super) struct Own(pub &'static str, pub Symbol);

/// What a thread-local variable starts as, where its own symbol names a descriptor.
#[derive(Clone, Copy)]
pub(super) struct FirstValue(pub Symbol);

/// A term of a sum, with its sign; nothing if it is zero.
pub(super) struct Addend(pub i64);

macro_rules! pieces {
    (|$this:ident, $speller:ident, $out:ident| $($($type:ty)|+ => $body:expr;)*) => {$($(
        impl Piece for $type {
            fn put(&self, $speller: &Speller<'_>, $out: &mut Vec<u8>) {
                let ($this, _) = (self, $speller);
                $body;
            }
        }
    )+)*};
}

pieces! { |this, speller, out|
    &str => out.extend(this.as_bytes());
    u8 | u16 | u32 | u64 | i32 => drop(write!(out, "{this}"));
    Addend => drop((this.0 != 0).then(|| write!(out, "{:+}", this.0)));
    Symbol => speller.symbol(*this, out);
    Anchor => speller.write(*this, out);
    Label => speller.write(Anchor::Label(*this), out);
    Own => speller.own(this.0, this.1.0, out);
    FirstValue => speller.first_value(this.0, out);
    Quoted<'_> => names::string(this.0, out);
    Word<'_> => if names::is_plain(this.0) { out.extend(this.0) } else { names::string(this.0, out) };
    Verbatim => {
        let mut written = 0;
        for &(offset, anchor) in &this.anchors {
            out.extend(&this.text.as_bytes()[std::mem::replace(&mut written, offset)..offset]);
            speller.write(anchor, out);
        }
        out.extend(&this.text.as_bytes()[written..])
    };
    Point => match *this {
        Point::Start => speller.boundary("start", out),
        Point::Label(label) => speller.write(Anchor::Label(label), out),
        Point::End => speller.boundary("end", out),
    };
}

/// Appends pieces and the end of the line to a writer's text.
macro_rules! put_line {
    ($writer:expr, $($piece:expr),+) => {{
        $($crate::assembly::text::Piece::put(&$piece, &$writer.speller, &mut $writer.text);)+
        $writer.text.push(b'\n');
    }};
}

pub(super) use put_line;
