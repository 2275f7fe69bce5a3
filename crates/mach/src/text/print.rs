//! Writes the text form.

use crate::{Anchor, Block, Class, Constraint, Function, Inst, Machine, Operand, Reg, RegSet, Role, SetId, VReg};
use chordal_base::DeoptValue;
use std::fmt::{self, Display, Formatter};

/// The text of `function`.
pub fn print(machine: &Machine, function: &Function) -> String {
    Printer { machine, function }.to_string()
}

struct Printer<'a> {
    machine: &'a Machine,
    function: &'a Function,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (slot, info) in self.function.slots.iter() {
            writeln!(f, "{slot} size {} align {}", info.size, info.align)?;
        }
        for tenant in &self.function.tenants {
            writeln!(f, "{} in {}+{}", tenant.slot, tenant.room, tenant.offset)?;
        }
        for (number, map) in self.function.stack_maps.iter().enumerate() {
            write!(f, "map{number}")?;
            list(f, [" roots ", ""], &map.roots, |f, slot| write!(f, "{slot}"))?;
            list(f, [" values ", ""], &map.values, |f, value| match value {
                DeoptValue::Constant(bits) => write!(f, "{bits}"),
                DeoptValue::Bits(slot) | DeoptValue::Reference(slot) => write!(f, "{slot}"),
            })?;
            writeln!(f)?;
        }
        self.function.blocks.keys().try_for_each(|block| self.block(f, block))
    }
}

/// Writes `items` between `open` and `close`, with commas, or nothing if there are none.
fn list<T>(
    f: &mut Formatter<'_>,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    mut item: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    let mut any = false;
    for each in items {
        f.write_str(if std::mem::replace(&mut any, true) { ", " } else { open })?;
        item(f, each)?;
    }
    if any { f.write_str(close) } else { Ok(()) }
}

impl Printer<'_> {
    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        write!(f, "{block}")?;
        list(f, ["(", ")"], self.function.phis_of(block), |f, &phi| self.definition(f, phi))?;
        write!(f, " frequency {}:", self.function.blocks[block].frequency)?;
        for inst in self.function.insts_of(block) {
            f.write_str("\n    ")?;
            self.inst(f, inst)?;
        }
        let edges = self.function.edges_of(block);
        list(f, [" -> ", ""], edges, |f, edge| {
            write!(f, "{}", edge.to)?;
            list(f, ["(", ")"], self.function.args_of(edge), |f, arg| write!(f, "{arg}"))?;
            if edges.len() > 1 { write!(f, " {}", edge.probability) } else { Ok(()) }
        })?;
        writeln!(f)
    }

    fn inst(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        if let Some((map, call)) = inst.split_stack_map() {
            self.inst(f, &call)?;
            return write!(f, " map{map}");
        }
        let operands = self.function.operands_of(inst);
        let (results, inputs) =
            operands.split_at(operands.iter().rposition(Operand::is_def).map_or(0, |last| last + 1));
        list(f, ["", " = "], results, |f, operand| self.operand(f, operand))?;
        f.write_str(self.machine.facts(inst.opcode).name)?;
        list(f, [" ", ""], inputs, |f, operand| self.operand(f, operand))?;
        if inst.aux != 0 {
            write!(f, " aux {}", inst.aux)?;
        }
        if inst.imm != 0 {
            write!(f, " imm {}", inst.imm)?;
        }
        match inst.anchor {
            Anchor::None => Ok(()),
            Anchor::Symbol(symbol) => write!(f, " at symbol{}", symbol.0),
            Anchor::Constant(constant) => write!(f, " at {constant}"),
            Anchor::Table(table) => write!(f, " at {table}"),
            Anchor::Label(label) => write!(f, " at {label}"),
            Anchor::Slot(slot) => write!(f, " at {slot}"),
            Anchor::Incoming => f.write_str(" at incoming"),
            Anchor::Outgoing => f.write_str(" at outgoing"),
            Anchor::Dynamic => f.write_str(" at dynamic"),
        }?;
        if inst.disp != 0 {
            write!(f, " disp {}", inst.disp)?;
        }
        if inst.clobbers != SetId::EMPTY {
            f.write_str(" clobbers ")?;
            self.set(f, self.function.set(inst.clobbers))?;
        }
        inst.flags.iter_names().try_for_each(|(name, _)| write!(f, " {}", name.to_lowercase()))
    }

    fn operand(&self, f: &mut Formatter<'_>, operand: &Operand) -> fmt::Result {
        if operand.role == Role::EarlyDef {
            f.write_str("!")?;
        }
        match operand.value.get() {
            Some(value) if operand.is_def() => self.definition(f, value)?,
            _ if operand.constraint == Constraint::Reserved => {}
            _ => write!(f, "{}", operand.value)?,
        }
        match operand.constraint {
            Constraint::Any | Constraint::Reserved => Ok(()),
            Constraint::Fixed(reg) => write!(f, "{{={}}}", self.name(reg)),
            Constraint::Limited(set) => self.set(f, self.function.set(set)),
            Constraint::Tied(input) => write!(f, "{{tied {input}}}"),
            Constraint::Prefers(input) => write!(f, "{{prefers {input}}}"),
        }?;
        if operand.reg == Reg::NONE { Ok(()) } else { write!(f, "@{}", self.name(operand.reg)) }
    }

    fn definition(&self, f: &mut Formatter<'_>, value: VReg) -> fmt::Result {
        let info = self.function.values[value];
        match info.class {
            Class::Int if info.bytes == self.machine.word_bytes => write!(f, "{value}"),
            Class::Int => write!(f, "{value}:i{}", info.bytes),
            Class::Float => write!(f, "{value}:f{}", info.bytes),
        }
    }

    fn set(&self, f: &mut Formatter<'_>, set: RegSet) -> fmt::Result {
        f.write_str("{")?;
        list(f, ["", ""], set.iter(), |f, reg| f.write_str(self.name(reg)))?;
        f.write_str("}")
    }

    fn name(&self, reg: Reg) -> &str {
        self.machine.register_names.get(reg.index()).unwrap_or(&"?")
    }
}
