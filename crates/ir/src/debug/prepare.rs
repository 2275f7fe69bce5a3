//! Makes a module's debug information complete, or removes it, before any pass runs.

use super::{Datum, Descriptions, Notes, dw};
use crate::Module;

impl Module {
    /// Gives each function that has positions an entry, if it has none, and marks where its statements start.
    pub fn prepare_debug(&mut self) {
        let Some(descriptions) = &mut self.descriptions else { return };
        for function in &mut self.functions {
            if let (None, Some(first)) = (&function.debug, function.locations.values().first()) {
                let entry =
                    descriptions.add(dw::DW_TAG_subprogram, Descriptions::UNIT).expect("a unit holds functions");
                let info = &self.globals.symbols[function.symbol];
                descriptions.set(entry, dw::DW_AT_name, Datum::Text(info.name().into()));
                descriptions.set(entry, dw::DW_AT_decl_file, Datum::File(first.file));
                descriptions.set(entry, dw::DW_AT_decl_line, Datum::Unsigned(first.line.into()));
                if !info.is_local() {
                    descriptions.set(entry, dw::DW_AT_external, Datum::Flag);
                }
                function.debug = Some(Notes::new(entry));
            }
            function.mark_statements();
        }
    }

    pub fn strip_debug(&mut self) {
        if self.descriptions.take().is_some() {
            self.functions.iter_mut().for_each(|function| function.strip_debug());
        }
    }
}
