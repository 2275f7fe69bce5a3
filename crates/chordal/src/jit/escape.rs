//! What of a module the program may still point to when the module's functions have been replaced.
//!
//! A public function is known by its entry, and a public variable keeps its module by its own name. That leaves local
//! symbols whose addresses go anywhere but into a load, a store or a direct call: a lambda, a static buffer, a string.
//! Nearly every module passes a string to someone, so small constants move out of the module, and keep only their bytes.

use chordal_ir::symbol::{Data, Linkage, SymbolInfo, SymbolKind};
use chordal_ir::{self as ir, Function, Op, ParamFacts, Passing, Symbol, Value};
use chordal_output::jit::CONSTANTS_ALIGN;

/// A larger constant takes pages of its own wherever it is.
const MOST_MOVED_BYTES: u64 = 4096;

#[derive(Default)]
pub(super) struct Escapes {
    /// The program may hold an address in the module's own memory.
    pub pins_module: bool,
    /// The constants that have moved out, and the offset of each, by ascending symbol.
    pub bytes: Vec<u8>,
    pub moved: Vec<(Symbol, usize)>,
}

/// Finds the escaping symbols, and leaves of the constants among them only a copy for the optimiser.
pub(super) fn separate(module: &mut ir::Module) -> Escapes {
    let mut escapes = Escapes::default();
    let symbols = &module.globals.symbols;
    if !symbols.iter().any(|(_, info)| info.is_local() || info.section.is_some()) {
        return escapes;
    }
    let mut escaped = vec![false; symbols.len()];
    module.functions.iter().for_each(|function| note_function(function, &mut escaped));
    // A distance needs both ends in the module, and a debugger needs an address there.
    let mut must_stay = vec![module.descriptions.is_some(); symbols.len()];
    for address in module.globals.variables.iter().flat_map(|(_, data)| &data.addresses) {
        escaped[address.target.index()] = true;
        must_stay[address.target.index()] |= address.minus.is_some();
    }
    for (_, info) in symbols.iter() {
        if let SymbolKind::Alias { target, .. } = info.kind {
            must_stay[target.index()] = true;
        }
    }
    for (symbol, data) in &module.globals.variables {
        let info = module.globals.symbols.info_mut(*symbol);
        if escaped[symbol.index()] && !must_stay[symbol.index()] && can_move(info, data) {
            (info.linkage, info.dso_local) = (Linkage::AvailableExternally, false);
            escapes.append(*symbol, data, info.align);
        }
    }
    escapes.moved.sort_unstable();
    let mut symbols = module.globals.symbols.iter();
    // What is in a section can be found from the section's ends.
    escapes.pins_module = symbols.any(|(symbol, info)| {
        let is_data_in_section = info.section.is_some() && info.kind == SymbolKind::Variable;
        info.is_local() && (escaped[symbol.index()] || is_data_in_section || info.used)
    });
    escapes
}

impl Escapes {
    fn append(&mut self, symbol: Symbol, data: &Data, align: u32) {
        let start = self.bytes.len().next_multiple_of(align as usize);
        self.bytes.resize(start + data.size.max(1) as usize, 0);
        for (offset, run) in &data.runs {
            self.bytes[start + *offset as usize..][..run.len()].copy_from_slice(run);
        }
        self.moved.push((symbol, start));
    }
}

fn can_move(info: &SymbolInfo, data: &Data) -> bool {
    let is_plain = info.tls.is_none() && info.section.is_none() && info.comdat.is_none() && !info.used;
    let is_small = data.size <= MOST_MOVED_BYTES && info.align as usize <= CONSTANTS_ALIGN;
    info.is_local() && info.constant && is_plain && is_small && data.addresses.is_empty()
}

fn note_function(function: &Function, escaped: &mut [bool]) {
    // The symbol that each value is an address in. Operands precede their users.
    let mut bases = vec![Symbol::NONE; function.nodes.len()];
    for (user, node) in function.nodes.iter() {
        for (index, &operand) in function.operands(user).iter().enumerate() {
            if let Some(base) = bases[operand.index()].get().filter(|_| may_keep(function, user, index)) {
                escaped[base.index()] = true;
            }
        }
        bases[user.index()] = match node.op {
            Op::GlobalAddr | Op::TlsAddr => node.symbol(),
            Op::PtrAdd => bases[node.a().index()],
            _ => Symbol::NONE,
        };
    }
    let edges = function.blocks.values().iter().flat_map(|block| &block.edges);
    for base in edges.flat_map(|edge| &edge.args).filter_map(|arg| bases[arg.index()].get()) {
        escaped[base.index()] = true;
    }
}

/// Whether the address in an operand may outlive `user`, other than in a sum that is followed in turn.
fn may_keep(function: &Function, user: Value, index: usize) -> bool {
    use Op::*;
    match (function[user].op, index) {
        (PtrAdd | ICmp | Load | Prefetch | MemCopy | MemMove | MemSet, _) => false,
        (Store | AtomicRmw | CmpXchg | Call, 0) => false,
        (Call, _) => {
            let param = &function.call_site(user).signature.params[index - 1];
            let is_copied = matches!(param.passing, Passing::ByValue { .. } | Passing::Aggregate(_));
            !is_copied && !param.facts.contains(ParamFacts::NO_CAPTURE)
        }
        _ => true,
    }
}
