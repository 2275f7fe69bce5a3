//! The definitions that are no code: variables, aliases and indirect functions; and constructors.

use crate::{Builder, Global, Unit};
use chordal_ir::Symbol;
use chordal_ir::symbol::{Data, DataAddress, Initializer, Linkage, SymbolKind};

/// The initial contents of a variable, side by side without padding.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    data: Data,
    addresses: Vec<Address>,
}

#[derive(Clone, Copy, Debug)]
struct Address {
    offset: u64,
    bytes: u8,
    target: Global,
    addend: i64,
    minus: Option<Global>,
}

impl Contents {
    /// No bytes yet.
    pub fn new() -> Contents {
        Contents::default()
    }

    /// The number of bytes so far.
    pub fn size(&self) -> u64 {
        self.data.size
    }

    /// Whether they are all zeros.
    pub fn is_zero(&self) -> bool {
        self.addresses.is_empty() && self.data.is_zero()
    }

    /// Appends bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Contents {
        let Data { size, runs, .. } = &mut self.data;
        match runs.last_mut() {
            Some((start, run)) if start.saturating_add(run.len() as u64) == *size => run.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => runs.push((*size, bytes.to_vec())),
        }
        self.zeros(bytes.len() as u64)
    }

    /// Appends zeros, which take no memory.
    pub fn zeros(&mut self, count: u64) -> &mut Contents {
        self.data.size = self.data.size.saturating_add(count);
        self
    }

    /// Appends the address of `target` plus `addend`, in 1, 2, 4 or 8 `bytes`.
    pub fn address(&mut self, bytes: u8, target: Global, addend: i64) -> &mut Contents {
        self.addresses.push(Address { offset: self.data.size, bytes, target, addend, minus: None });
        self.zeros(bytes.into())
    }

    /// Appends an [address](Contents::address) less that of `from`, which is the variable itself, or a label in the
    /// same function as `target`.
    pub fn distance(&mut self, bytes: u8, target: Global, addend: i64, from: Global) -> &mut Contents {
        self.addresses.push(Address { offset: self.data.size, bytes, target, addend, minus: Some(from) });
        self.zeros(bytes.into())
    }
}

impl Builder {
    /// Gives a variable its initial contents, and so makes it part of this module.
    #[track_caller]
    pub fn define_data(&mut self, variable: Global, contents: Contents) {
        self.attempt("define_data", |unit, _| unit.define_data(unit.symbol(variable)?, contents));
    }

    /// Makes a symbol another name for the address `offset` bytes after a definition of this module.
    #[track_caller]
    pub fn define_alias(&mut self, alias: Global, target: Global, offset: i64) {
        self.attempt("define_alias", |unit, _| {
            unit.define_as(unit.symbol(alias)?, SymbolKind::Alias { target: unit.symbol(target)?, offset })
        });
    }

    /// Makes a symbol the function whose address the dynamic linker gets by calling `resolver`.
    #[track_caller]
    pub fn define_ifunc(&mut self, function: Global, resolver: Global) {
        self.attempt("define_ifunc", |unit, _| {
            let (resolver, _) = unit.function(resolver)?;
            unit.define_as(unit.symbol(function)?, SymbolKind::Indirect { resolver })
        });
    }

    /// Has a function run before `main`. Lower priorities run first, and C's default is `u16::MAX`. It runs only if the
    /// linker keeps the COMDAT group of `with`.
    #[track_caller]
    pub fn add_constructor(&mut self, function: Global, priority: u16, with: Option<Global>) {
        self.attempt("add_constructor", |unit, _| {
            unit.initializer(function, priority, with).map(|it| unit.module.globals.constructors.push(it))
        });
    }

    /// Like [`add_constructor`](Builder::add_constructor), but after `main`, and with lower priorities last.
    #[track_caller]
    pub fn add_destructor(&mut self, function: Global, priority: u16, with: Option<Global>) {
        self.attempt("add_destructor", |unit, _| {
            unit.initializer(function, priority, with).map(|it| unit.module.globals.destructors.push(it))
        });
    }
}

impl Unit {
    pub fn define_data(&mut self, symbol: Symbol, contents: Contents) -> Result<(), String> {
        let Contents { mut data, addresses } = contents;
        if data.size > chordal_ir::text::largest_variable(self.module.word()) {
            return Err(format!("`{}` is too large for {}", self.name(symbol), self.module.target.arch()));
        }
        for Address { offset, bytes, target, addend, minus } in addresses {
            if !matches!(bytes, 1 | 2 | 4 | 8) {
                return Err(format!("an address cannot be stored in {bytes} bytes"));
            }
            let minus = minus.map(|minus| self.symbol(minus)).transpose()?;
            data.addresses.push(DataAddress { offset, bytes, target: self.fixed_symbol(target)?, addend, minus });
        }
        data.runs.retain(|(_, bytes)| bytes.iter().any(|&byte| byte != 0));
        self.define_as(symbol, SymbolKind::Variable)?;
        self.module.globals.variables.push((symbol, data));
        Ok(())
    }

    /// Defines a symbol as something that has no body.
    pub(crate) fn define_as(&mut self, symbol: Symbol, kind: SymbolKind) -> Result<(), String> {
        if self.declared[symbol.index()].signature.is_some() {
            return Err(format!("`{}` is a function, which only `begin_function` can define", self.name(symbol)));
        }
        self.define(symbol, kind)
    }

    fn initializer(&mut self, function: Global, priority: u16, with: Option<Global>) -> Result<Initializer, String> {
        let function = self.fixed_symbol(function)?;
        if self.info(function).kind == SymbolKind::Variable {
            return Err(format!("`{}` is a variable, not a function", self.name(function)));
        }
        Ok(Initializer { function, priority, associated: with.map(|with| self.symbol(with)).transpose()? })
    }

    /// Checks what depends on symbols that may be defined after the variable.
    pub(crate) fn check_data(&self) -> Result<(), String> {
        for (owner, data) in &self.module.globals.variables {
            if self.info(*owner).linkage == Linkage::Common && !data.is_zero() {
                return Err(format!("`{}` is common, so it must be all zeros", self.name(*owner)));
            }
            for address in &data.addresses {
                let Some(minus) = address.minus.filter(|minus| minus != owner) else { continue };
                let kind = self.info(minus).kind;
                if !matches!(kind, SymbolKind::Label { .. }) || kind != self.info(address.target).kind {
                    let rule = "only the variable itself, or a label of the same function, can be subtracted";
                    return Err(format!("in `{}`: {rule}", self.name(*owner)));
                }
            }
        }
        Ok(())
    }
}
