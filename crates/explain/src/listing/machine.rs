//! Machine code as the page shows it. Unlike the text form it names symbols, and leaves out what only an encoder needs.

use super::{Line, frequency, spelling};
use crate::input::Origins;
use crate::model;
use chordal_ir::symbol::Symbols;
use chordal_ir::{self as ir, text::Numbering};
use chordal_mach::{Anchor, Block, Constraint, Function, Inst, InstFlags, Machine, Opcode, Operand, Reg, Role, VReg};

/// A phi shows this many of its arguments, and a block this many of its successors.
const MOST_LISTED: usize = 6;

/// Describes the machine code of one function, before allocation and after it.
pub struct Describer<'a> {
    pub machine: &'a Machine,
    pub symbols: &'a Symbols,
    pub origins: &'a Origins,
    /// What the code was selected from, whose positions it has.
    pub graph: &'a ir::Function,
}

impl Describer<'_> {
    /// What is known of each value, given the registers of the graph's phis and the graph's names.
    pub fn values(
        &self,
        function: &Function,
        phis: &[(ir::Value, VReg)],
        names: &Numbering,
        header: u32,
    ) -> Vec<model::Value> {
        let mut values = vec![model::Value::default(); function.values.len()];
        for inst in &function.insts {
            let is_parameter = inst.opcode == Opcode::ARRIVE || inst.anchor == Anchor::Incoming;
            let origin = Some(self.origin(inst)).filter(|&origin| origin != 0).or(is_parameter.then_some(header));
            for result in function.operands_of(inst).iter().filter(|operand| operand.is_def()) {
                values[result.value.index()].origins.extend(origin);
            }
        }
        for &(phi, reg) in phis {
            let (value, origin) = (&mut values[reg.index()], self.origins.of(self.graph, phi));
            value.name = Some(names.values[phi]);
            value.origins.extend((value.origins.is_empty() && origin != 0).then_some(origin));
        }
        let own = values.clone();
        for edge in &function.edges {
            for (phi, arg) in function.phis_of(edge.to).iter().zip(function.args_of(edge)) {
                let inherited = own
                    .get(arg.index())
                    .and_then(|arg| arg.origins.first())
                    .filter(|_| own[phi.index()].origins.is_empty());
                let origins = &mut values[phi.index()].origins;
                origins.extend(inherited.filter(|origin| origins.len() < MOST_LISTED && !origins.contains(origin)));
            }
        }
        values
    }

    pub fn origin(&self, inst: &Inst) -> u32 {
        self.origins.at(self.graph, inst.position)
    }

    /// The lines of a function that still has its phis.
    pub fn lines(&self, function: &Function, values: &[model::Value]) -> Vec<Line> {
        let (mut lines, incoming) = (Vec::new(), incoming(function));
        for block in function.blocks.keys() {
            lines.push(self.header(function, block));
            for at in 0..function.phis_of(block).len() {
                lines.push(self.phi(function, block, at, &incoming[block.index()], values, None));
            }
            lines.extend(
                function.insts_of(block).iter().map(|inst| self.inst(function, block, inst, self.origin(inst))),
            );
        }
        lines
    }

    pub fn header(&self, function: &Function, block: Block) -> Line {
        Line::new(format!("{block}: runs {}", frequency(function.blocks[block].frequency)), 0)
    }

    /// The phi at `at` of `block`, with its place once it has one.
    pub fn phi(
        &self,
        function: &Function,
        block: Block,
        at: usize,
        incoming: &[(Block, usize)],
        values: &[model::Value],
        place: Option<&str>,
    ) -> Line {
        let phi = function.phis_of(block)[at];
        let args = incoming.iter().map(|&(from, edge)| {
            let arg = function.args_of(&function.edges[edge])[at].get();
            format!("{} from {from}", arg.map_or("anything".into(), |arg| arg.to_string()))
        });
        let place = place.map_or(String::new(), |place| format!("@{place}"));
        let origin = values[phi.index()].origins.first().copied().unwrap_or(0);
        Line {
            key: Some(format!("{phi} = phi")),
            ..Line::new(format!("    {phi}{place} = phi {}", some_of(args)), origin)
        }
    }

    pub fn inst(&self, function: &Function, block: Block, inst: &Inst, origin: u32) -> Line {
        let operands = function.operands_of(inst);
        let (results, inputs) =
            operands.split_at(operands.iter().rposition(Operand::is_def).map_or(0, |last| last + 1));
        let spell =
            |list: &[Operand]| list.iter().map(|operand| self.operand(function, operands, operand)).collect::<Vec<_>>();
        let (results, mut inputs) = (spell(results), spell(inputs));
        let is_move = matches!(inst.opcode, Opcode::COPY | Opcode::SWAP | Opcode::SPILL | Opcode::RELOAD);
        inputs.extend(self.address(inst));
        inputs.extend(
            (inst.imm != 0 && !is_move || inputs.is_empty() && inst.flags.contains(InstFlags::RECOMPUTABLE))
                .then(|| inst.imm.to_string()),
        );
        let name = self.machine.facts(inst.opcode).name;
        let mut text = format!(
            "    {}{}{name} {}",
            results.join(", "),
            if results.is_empty() { "" } else { " = " },
            inputs.join(", ")
        );
        text.truncate(text.trim_end().len());
        let edges = function.edges_of(block);
        if !edges.is_empty() && function.insts_of(block).last().is_some_and(|last| std::ptr::eq(last, inst)) {
            text += &format!(" → {}", some_of(edges.iter().map(|edge| edge.to.to_string())));
        }
        // Allocation may exchange operands, but an instruction keeps its place in the pool.
        Line { key: Some(format!("{name} {}", inst.operands.start)), ..Line::new(text, origin) }
    }

    fn operand(&self, function: &Function, all: &[Operand], operand: &Operand) -> String {
        let Some(value) = operand.value.get() else { return self.register(operand.reg).into() };
        let place = if operand.reg == Reg::NONE { String::new() } else { format!("@{}", self.register(operand.reg)) };
        let requirement = match operand.constraint {
            Constraint::Any | Constraint::Reserved => String::new(),
            Constraint::Fixed(reg) => format!("{{={}}}", self.register(reg)),
            Constraint::Limited(set) => {
                format!(
                    "{{in {}}}",
                    function.set(set).iter().map(|reg| self.register(reg)).collect::<Vec<_>>().join(" ")
                )
            }
            Constraint::Tied(at) => format!("{{={}}}", all[usize::from(at)].value),
            Constraint::Prefers(at) => format!("{{~{}}}", all[usize::from(at)].value),
        };
        format!("{value}{place}{requirement}{}", if operand.role == Role::EarlyDef { "{early}" } else { "" })
    }

    fn address(&self, inst: &Inst) -> Option<String> {
        let base = match inst.anchor {
            Anchor::None => return (inst.disp != 0).then(|| format!("[{:+}]", inst.disp)),
            Anchor::Symbol(symbol) => format!("@{}", spelling(self.symbols, symbol)),
            Anchor::Constant(constant) => constant.to_string(),
            Anchor::Table(table) => table.to_string(),
            Anchor::Label(label) => label.to_string(),
            Anchor::Slot(slot) => slot.to_string(),
            Anchor::Incoming => "incoming".into(),
            Anchor::Outgoing => "outgoing".into(),
            Anchor::Dynamic => "dynamic".into(),
        };
        Some(if inst.disp == 0 { format!("[{base}]") } else { format!("[{base}{:+}]", inst.disp) })
    }

    pub fn register(&self, reg: Reg) -> &'static str {
        self.machine.register_names.get(reg.index()).unwrap_or(&"?")
    }
}

/// For each block, the sources and the numbers of the edges that lead to it.
pub fn incoming(function: &Function) -> Vec<Vec<(Block, usize)>> {
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    for (from, data) in function.blocks.iter() {
        data.edges.range().for_each(|edge| incoming[function.edges[edge].to.index()].push((from, edge)));
    }
    incoming
}

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    items.take(MOST_LISTED).chain((more > 0).then(|| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
}
