//! Turns a switch that only chooses constants into a range check and loads from tables.
//!
//! ```text
//! switch %x, join(0), a [0], b [1], c [2]                 %inside = icmp ule %x, 2
//! ; each arm jumps to `join` with a constant    =>        branch %inside, look, join(0)
//!                                                     look:
//!                                                         %r = load @table + %x
//!                                                         jump join(%r)
//! ```
//!
//! It adds variables to the module, so it runs last, on one thread, and leaves each function ready for the back end.

use chordal_base::symbol::{Data, DataAddress, Globals, Linkage, SymbolKind};
use chordal_ir::{
    Access, Appender, Attributes, Block, Build, Edge, Function, IntCond, Op, Symbol, Type, Value, Values,
};

/// With fewer places to go, a few tests or a test of bits are as fast.
const FEWEST_EDGES: usize = 4;
/// A table has at most this many entries for each case.
const SPARSEST: u128 = 4;
const MOST_TABLES: usize = 3;

/// What a switch gives the phis of the block where its arms meet.
struct Plan {
    join: Block,
    first_case: u64,
    /// For each phi, its argument for each value of the selector from the first case to the last.
    columns: Vec<Vec<Value>>,
}

pub(crate) fn run(globals: &mut Globals, function: &mut Function, may_rewrite: impl Fn() -> bool) {
    if function.switches.is_empty()
        || function.attributes.intersects(Attributes::NO_OPTIMIZE | Attributes::NO_JUMP_TABLES)
    {
        return;
    }
    for block in function.blocks.keys() {
        if let Some(plan) = plan(globals, function, block).filter(|_| may_rewrite()) {
            rewrite(globals, function, block, plan);
        }
    }
}

fn plan(globals: &Globals, function: &Function, block: Block) -> Option<Plan> {
    let switch = &function[*function.blocks[block].body.last()?];
    let (edges, cases) = (
        &function.blocks[block].edges,
        function.switches.get(switch.aux() as usize).filter(|_| switch.op == Op::Switch)?,
    );
    let (first, last) = (cases.first()?.value, cases.last()?.value);
    if edges.len() < FEWEST_EDGES
        || last - first >= SPARSEST * cases.len() as u128
        || function.ty(switch.a()).int_bits() > 64
    {
        return None;
    }
    let onward = |edge: u32| {
        let (edge, arm) = (&edges[edge as usize], &function.blocks[edges[edge as usize].to]);
        let only_jumps = arm.phis.is_empty() && matches!(arm.body[..], [jump] if function[jump].op == Op::Jump);
        if only_jumps { &arm.edges[0] } else { edge }
    };
    let mut rows = vec![onward(0); (last - first) as usize + 1];
    cases.iter().for_each(|case| rows[(case.value - first) as usize] = onward(case.edge));
    let join = Some(rows[0].to).filter(|&join| rows.iter().all(|row| row.to == join))?;
    let columns: Vec<Vec<_>> =
        (0..rows[0].args.len()).map(|phi| rows.iter().map(|row| row.args[phi]).collect()).collect();
    let is_entry = |value: &Value| match function[*value].op {
        Op::Const => function.ty(*value) != Type::F16,
        Op::GlobalAddr => !matches!(
            globals.symbols[function[*value].symbol()].kind,
            SymbolKind::Label { .. } | SymbolKind::Indirect { .. }
        ),
        _ => false,
    };
    let tables = || columns.iter().filter(|column| varies(column));
    let suits = (1..=MOST_TABLES).contains(&tables().count()) && tables().flatten().all(is_entry);
    suits.then_some(Plan { join, first_case: first as u64, columns })
}

fn varies(column: &[Value]) -> bool {
    column.iter().any(|&value| value != column[0])
}

fn rewrite(globals: &mut Globals, function: &mut Function, block: Block, plan: Plan) {
    let (selector, word) = (function[function.terminator(block)].a(), function.word);
    let old_edges = function.remove_edges(block);
    let (first, position) = (function.nodes.len(), function.position(function.terminator(block)));
    function.blocks[block].body.pop();
    for arm in old_edges.iter().map(|edge| edge.to) {
        if function.blocks[arm].edges.first().is_some_and(|edge| edge.to == plan.join) {
            crate::debug::bypass(function, arm, plan.join);
        }
    }
    let inside = function.blocks.push(Default::default());

    let mut out = Appender { function, block };
    let index =
        if plan.first_case == 0 { selector } else { out.binary_imm(Op::Add, selector, plan.first_case.wrapping_neg()) };
    let last = out.constant(out.ty(index), plan.columns[0].len() as u64 - 1);
    let is_inside = out.icmp(IntCond::Ule, index, last);
    out.terminate(
        Op::Branch,
        &[is_inside],
        [Edge::merged(&old_edges[1..], inside, Values::new()), old_edges[0].clone()],
    );

    out.block = inside;
    let index = out.resize(word, index, false);
    let look_up = |column: &Vec<Value>| {
        if !varies(column) {
            return column[0];
        }
        let (ty, (table, entry)) = (out.ty(column[0]), add_table(globals, out.function, column));
        let size = out.bytes(entry);
        let offset = if size == 1 { index } else { out.binary_imm(Op::Shl, index, size.ilog2()) };
        let start = out.global_addr(table, 0);
        let address = out.binary(Op::PtrAdd, start, offset);
        let value = out.pin(Op::Load, entry, &[address], Access::aligned(size.into()).aux());
        if ty.is_int() { out.resize(ty, value, false) } else { value }
    };
    let args: Values = plan.columns.iter().map(look_up).collect();
    out.terminate(Op::Jump, &[], [Edge::new(plan.join, &args)]);
    function.nodes.keys().skip(first).for_each(|value| function.set_position(value, position));
}

/// Adds a variable that holds a column, and returns it with the type of its entries.
fn add_table(globals: &mut Globals, function: &Function, column: &[Value]) -> (Symbol, Type) {
    let (ty, all_bits) = (function.ty(column[0]), column.iter().fold(0, |all, &value| all | function[value].bits()));
    let entry = if ty.is_int() { Type::int((64 - all_bits.leading_zeros()).next_power_of_two().max(8)) } else { ty };
    let size = entry.bytes(function.word) as usize;
    let (mut bytes, mut addresses) = (Vec::new(), Vec::new());
    for node in column.iter().map(|&value| &function[value]) {
        if node.op == Op::GlobalAddr {
            let (offset, target, addend) = (bytes.len() as u64, node.symbol(), node.bits() as i64);
            addresses.push(DataAddress { offset, bytes: size as u8, target, addend, minus: None });
        }
        bytes.extend(&if node.op == Op::Const { node.bits() } else { 0 }.to_le_bytes()[..size]);
    }
    let mut names = (globals.variables.len()..).map(|number| format!("switch.table.{number}"));
    let name = names.find(|name| globals.symbols.find(name.as_bytes()).is_none()).expect("the numbers do not run out");
    let (symbol, group) = (
        globals.symbols.declare(name.as_bytes(), SymbolKind::Variable),
        globals.symbols[function.symbol].comdat.clone(),
    );
    let info = globals.symbols.info_mut(symbol);
    (info.defined, info.constant, info.unnamed_address) = (true, true, true);
    (info.linkage, info.align, info.comdat) = (Linkage::Private, size as u32, group);
    globals.variables.push((symbol, Data { size: bytes.len() as u64, runs: vec![(0, bytes)], addresses }));
    (symbol, entry)
}
