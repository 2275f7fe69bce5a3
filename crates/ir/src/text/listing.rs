//! The text of functions, with what each part of it stands for, for tools that show more than text.

use super::print::Printer;
use crate::{Block, Function, Module, Value};
use chordal_base::Table;

/// The printed number of each value and each block. A parameter's is its place among the parameters.
#[derive(Clone, Default)]
pub struct Numbering {
    pub values: Table<Value, u32>,
    pub blocks: Table<Block, Block>,
}

/// A function as text.
#[derive(Default)]
pub struct Listing {
    pub text: String,
    pub numbering: Numbering,
    /// Where each block and each statement starts, in order.
    parts: Vec<(usize, Block, Option<Value>)>,
}

impl Listing {
    /// The text of each block's header, which has no value and is empty for the entry, and of each statement.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, Block, Option<Value>)> {
        let ends = self.parts.iter().skip(1).map(|part| part.0).chain([self.text.len() - "}\n".len()]);
        self.parts.iter().zip(ends).map(|(&(start, block, value), end)| (&self.text[start..end], block, value))
    }
}

/// Lists functions whose symbols are those of one module.
pub struct Lister<'a>(Printer<'a>);

impl Lister<'_> {
    pub fn new(module: &Module) -> Lister<'_> {
        Lister(Printer::new(module))
    }

    /// Without a `numbering`, values and blocks are numbered as they are printed.
    pub fn list(&mut self, function: &Function, numbering: Option<Numbering>) -> Listing {
        self.0.listing = Some(Listing { numbering: numbering.unwrap_or_default(), ..Listing::default() });
        self.0.function(function);
        Listing { text: std::mem::take(&mut self.0.text), ..self.0.listing.take().unwrap_or_default() }
    }
}

impl Printer<'_> {
    /// The numbering to print with, given the usual one.
    pub fn choose_numbering(&mut self, usual: Numbering) -> Numbering {
        let Some(Listing { numbering, .. }) = &mut self.listing else { return usual };
        if numbering.blocks.is_empty() {
            *numbering = usual;
        }
        numbering.clone()
    }

    pub fn start_part(&mut self, block: Block, value: Option<Value>) {
        if let Some(listing) = &mut self.listing {
            listing.parts.push((self.text.len(), block, value));
        }
    }
}
