//! Reads the text form that [`chordal_mach::text`] prints. A block's frequency may be left out, and is then 1.

use chordal_mach::{Anchor, Block, BlockData, Class, Constraint, Edge, Function, Inst, InstFlags, Opcode};
use chordal_mach::{Operand, Reg, RegSet, Role, Slot, SlotInfo, Span, VReg, ValueInfo};
use chordal_testkit::machines::Model;
use std::str::FromStr;

pub fn function(machine: &Model, text: &str) -> Function {
    let mut parser = Parser { machine, function: machine.empty_function(), rest: "" };
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        parser.rest = line;
        if parser.eat("slot") {
            let [_, size, align] = ["", "size", "align"].map(|key| parser.field::<u32>(key).expect("a slot's layout"));
            parser.function.slots.push(SlotInfo::new(size.into(), align));
        } else if parser.field::<usize>("map").is_some() {
            parser.eat("roots");
            let roots = parser.list(|parser| parser.field("slot").map(Slot));
            parser.function.stack_maps.push(chordal_base::StackMap { roots, values: Vec::new() });
        } else if line.ends_with(':') {
            parser.header();
        } else {
            parser.inst();
        }
        assert_eq!(parser.rest.trim_matches([' ', ':']), "", "in `{line}`");
    }
    parser.function
}

struct Parser<'a> {
    machine: &'a Model,
    function: Function,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.trim_start().strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, part: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (word, rest) = rest.split_at(rest.find(|c| !part(c)).unwrap_or(rest.len()));
        self.rest = rest;
        word
    }

    fn word(&mut self) -> &'a str {
        self.take(|c| c.is_alphanumeric() || c == '_')
    }

    fn field<T: FromStr>(&mut self, key: &str) -> Option<T> {
        self.eat(key).then(|| self.take(|c| c.is_ascii_digit() || "-.".contains(c)).parse().ok())?
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Vec<T> {
        let mut items: Vec<T> = item(self).into_iter().collect();
        while self.eat(",") {
            items.push(item(self).expect("an item after the comma"));
        }
        items
    }

    fn values(&mut self) -> Span {
        let values = if self.eat("(") { self.list(Self::value) } else { return Span::EMPTY };
        self.eat(")");
        Span::append(&mut self.function.lists, values)
    }

    fn value(&mut self) -> Option<VReg> {
        if self.eat("v?") {
            return Some(VReg::NONE);
        }
        let value = VReg(self.field("v")?);
        while self.function.values.len() <= value.index() {
            self.function.values.push(ValueInfo { class: Class::Int, bytes: self.machine.word_bytes });
        }
        for (key, class) in [(":i", Class::Int), (":f", Class::Float)] {
            if let Some(bytes) = self.field(key) {
                self.function.values[value] = ValueInfo { class, bytes };
            }
        }
        Some(value)
    }

    fn reg(&mut self) -> Option<Reg> {
        let name = Some(self.word()).filter(|name| !name.is_empty())?;
        Some(Reg(self.machine.register_names.iter().position(|&known| known == name).expect("a register") as u8))
    }

    fn set(&mut self) -> chordal_mach::SetId {
        let set: RegSet = self.list(Self::reg).into_iter().collect();
        self.function.intern_set(set).expect("room for the set")
    }

    fn operand(&mut self, role: Role) -> Option<Operand> {
        if self.eat("@") {
            return self.reg().map(Operand::reserved);
        }
        let role = if self.eat("!") { Role::EarlyDef } else { role };
        let mut operand = Operand { role, ..Operand::input(self.value()?) };
        if self.eat("{") {
            let linked =
                self.field("tied").map(Constraint::Tied).or_else(|| self.field("prefers").map(Constraint::Prefers));
            operand.constraint = match linked {
                Some(constraint) => constraint,
                None if self.eat("=") => Constraint::Fixed(self.reg()?),
                None => Constraint::Limited(self.set()),
            };
            self.eat("}");
        }
        if self.eat("@") {
            operand.reg = self.reg()?;
        }
        Some(operand)
    }

    fn header(&mut self) {
        assert_eq!(self.field("b"), Some(self.function.blocks.len()), "blocks are numbered in order");
        let (phis, frequency) = (self.values(), self.field("frequency").unwrap_or(1.0));
        let insts = Span::append(&mut self.function.insts, []);
        self.function.blocks.push(BlockData { insts, phis, edges: Span::EMPTY, frequency });
    }

    fn inst(&mut self) {
        let mut operands = self.list(|parser| parser.operand(Role::Def));
        self.eat("=");
        let name = self.word();
        let mut opcodes = (0..=Opcode::ASM.0).map(Opcode).chain((0..self.machine.rows.len()).map(Opcode::of_row));
        let mut inst =
            Inst::new(opcodes.find(|&opcode| self.machine.facts(opcode).name == name).expect("an operation"));
        operands.extend(self.list(|parser| parser.operand(Role::Use)));
        inst.operands = Span::append(&mut self.function.operands, operands);
        inst.imm = self.field("imm").unwrap_or(0);
        if self.eat("at incoming") {
            inst.anchor = Anchor::Incoming;
        } else if let Some(slot) = self.field("at slot") {
            inst.anchor = Anchor::Slot(Slot(slot));
        }
        inst.disp = self.field("disp").unwrap_or(0);
        if self.eat("clobbers {") {
            inst.clobbers = self.set();
            self.eat("}");
        }
        inst.flags = InstFlags::all()
            .iter_names()
            .filter(|(name, _)| self.eat(&name.to_lowercase()))
            .map(|(_, flag)| flag)
            .collect();
        if let Some(map) = self.field("map") {
            inst.set_stack_map(map);
        }
        self.function.insts.push(inst);
        let edges = if self.eat("->") { self.list(Self::edge) } else { Vec::new() };
        let data = self.function.blocks.values_mut().last_mut().expect("a block");
        data.insts.end += 1;
        data.edges = Span::append(&mut self.function.edges, edges);
    }

    fn edge(&mut self) -> Option<Edge> {
        Some(Edge { to: Block(self.field("b")?), args: self.values(), probability: self.field("").unwrap_or(1.0) })
    }
}
