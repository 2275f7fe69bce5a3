//! Turns the constraints of an `asm` node into one instruction's operands and clobbers.
//!
//! Of an operand's alternatives, a constant is best, then a register while those last, then memory. The allocator reads
//! inputs before it writes clobbers, whereas assembly may write them first; so no input is allowed a clobbered register.

use super::{Allowed, Dialect, Filled, Syntax, syntax, template};
use crate::select::Context;
use crate::{Selected, Unsupported};
use chordal_ir::{AsmOperand, AsmRole, InlineAsm, Op, Type, Value};
use chordal_mach::{
    Anchor, Asm, AsmArgument, Class, Constraint, Function, Inst, InstFlags, Machine, Opcode, Operand, Reg, RegSet,
    Role, SlotInfo, VReg,
};

/// GCC's own limit is 30, and a tied operand counts twice here.
const MOST_OPERANDS: usize = 60;

const WIDEST_REGISTER_BYTES: u32 = 32;

/// All that an operand's constraint allows.
#[derive(Default)]
struct Alternatives {
    /// By class.
    registers: [RegSet; 2],
    memory: bool,
    /// A register that it names, and that the allocator does not have.
    reserved: Option<Reg>,
    numbers: Vec<fn(i64) -> bool>,
    address: bool,
    special: Option<u8>,
    unused: bool,
    tied: Option<usize>,
    early: bool,
}

/// Where an operand is.
#[derive(Clone, Copy)]
enum Choice {
    Registers(RegSet),
    /// Where this output is.
    Tied(usize),
    Memory,
    /// A slot of its own, for a value that has found no register.
    Slot,
    Reserved(Reg),
    Special(u8),
    Known(AsmArgument),
}

/// An operand with its node: the result for an output, and otherwise the input or address.
struct Chosen<'a> {
    operand: &'a AsmOperand,
    value: Value,
    choice: Choice,
    early: bool,
    may_be_memory: bool,
}

/// The selection of one statement.
struct Statement<'a, 'b> {
    context: &'a mut Context<'b>,
    dialect: &'a dyn Dialect,
    clobbers: RegSet,
    special_clobbers: Vec<u8>,
    operands: Vec<Operand>,
    /// What the template's numbers mean.
    arguments: Vec<AsmArgument>,
}

/// Emits an `asm` node, and defines its results.
pub fn select(context: &mut Context<'_>, dialect: &dyn Dialect, node: Value) -> Selected {
    let ir = context.ir;
    let asm = &*ir.asms[ir[node].aux() as usize];
    let (clobbers, special_clobbers) = (RegSet::EMPTY, Vec::new());
    let statement = Statement { context, dialect, clobbers, special_clobbers, operands: vec![], arguments: vec![] };
    let in_statement = |Unsupported(problem)| Unsupported(format!("inline assembly {:?}: {problem}", asm.template));
    statement.select(asm, node).map_err(in_statement)
}

/// Refuses assembly that names a register which the frame turned out to need.
pub(crate) fn check_frame_registers(machine: &Machine, function: &Function) -> Selected {
    if function.asms.is_empty() {
        return Ok(());
    }
    let allocatable = machine.allocatable(function);
    let reserved = RegSet::of(machine.classes[Class::Int as usize].order) - allocatable - function.frame.reserved;
    for inst in function.insts.iter().filter(|inst| inst.opcode == Opcode::ASM) {
        let fixed = |operand: &Operand| if let Constraint::Fixed(reg) = operand.constraint { Some(reg) } else { None };
        let named =
            function.operands_of(inst).iter().filter_map(fixed).collect::<RegSet>() | function.set(inst.clobbers);
        if let Some(reg) = (named & reserved).first() {
            let (template, name) = (&function.asms[inst.aux as usize].template, machine.register_names[reg.index()]);
            return Err(Unsupported(format!(
                "inline assembly {template:?} uses {name}, which this function's frame needs"
            )));
        }
    }
    Ok(())
}

impl Statement<'_, '_> {
    fn select(mut self, asm: &InlineAsm, node: Value) -> Selected {
        if asm.operands.len() > MOST_OPERANDS {
            return Err(Unsupported(format!("it has more than {MOST_OPERANDS} operands")));
        }
        self.read_clobbers(asm);
        let mut chosen = self.choose_all(asm, node)?;
        self.relieve_registers(&mut chosen);
        self.arguments = vec![AsmArgument::Number(0); chosen.len()];
        self.add_outputs(&chosen)?;
        self.add_inputs(&chosen)?;
        let specials = self.send_specials(&chosen)?;
        let lacking = || Unsupported("only x86 has Intel's syntax".into());
        let template = self.check_template(asm, syntax(self.dialect, asm.intel).ok_or_else(lacking)?)?;

        let format = self.context.module.runtime.target.format;
        let symbols = template::words(&template)
            .filter_map(|word| {
                Some((word.to_owned(), self.context.module.symbols.find(&format.symbol_named(word.as_bytes()))?))
            })
            .filter(|&(_, symbol)| self.context.symbol(symbol).tls.is_none())
            .collect();
        let inst = Inst::new(Opcode::ASM).aux(self.context.out.asms.len() as u32);
        let inst = inst.clobbering(self.context.set(self.clobbers)?);
        self.context.out.asms.push(Asm { template, intel: asm.intel, arguments: self.arguments.clone(), symbols });
        self.context.emit(inst, &self.operands);
        self.receive_specials(&chosen, specials)?;
        self.finish_outputs(&chosen)
    }

    /// Every statement counts as touching memory and the flags, and front ends check the other names.
    fn read_clobbers(&mut self, asm: &InlineAsm) {
        for name in &asm.clobbers {
            if let Some(reg) = self.dialect.clobbered(name) {
                self.clobbers.insert(reg);
            } else if let Some((Allowed::Special(place), _)) =
                self.dialect.constraint(&format!("{{{name}}}"), Type::VOID)
            {
                self.special_clobbers.push(place);
            }
        }
        let stack_pointer = self.context.machine.frame.stack_pointer;
        self.context.out.frame.assembly_calls |= asm.uses_stack || self.clobbers.contains(stack_pointer);
        self.clobbers.remove(stack_pointer);
    }

    fn choose_all<'c>(&self, asm: &'c InlineAsm, node: Value) -> Selected<Vec<Chosen<'c>>> {
        let ir = self.context.ir;
        let (mut results, mut inputs, mut edge) = (ir.results(node), ir.operands(node).iter().copied(), 0);
        let mut chosen = Vec::new();
        for operand in &asm.operands {
            let value = match operand.role {
                AsmRole::Output | AsmRole::EarlyOutput => results.next(),
                AsmRole::Label => {
                    edge += 1;
                    let choice = Choice::Known(AsmArgument::Label { edge });
                    chosen.push(Chosen { operand, value: Value::NONE, choice, early: false, may_be_memory: false });
                    continue;
                }
                _ => inputs.next(),
            };
            let value = value.expect("the verifier counted the operands");
            let alternatives = self.alternatives(operand)?;
            let choice = self.choose(operand, value, &alternatives).ok_or_else(|| unmet(operand))?;
            let early = alternatives.early || operand.role == AsmRole::EarlyOutput;
            chosen.push(Chosen { operand, value, choice, early, may_be_memory: alternatives.memory });
        }
        Ok(chosen)
    }

    /// Whether an integer register belongs to the program or to its platform, so that only a statement's text changes it.
    fn is_reserved(&self, reg: Reg) -> bool {
        let (machine, integers) = (self.context.machine, &self.context.machine.classes[Class::Int as usize]);
        let is_own = [machine.frame.scratch, machine.frame.link_register].contains(&Some(reg));
        integers.members.contains(reg)
            && !is_own
            && (!integers.order.contains(&reg) || self.context.out.frame.reserved.contains(reg))
    }

    /// Gives slots to the last operands that may be memory, until the others are sure of their registers. That gains
    /// nothing where the address of a slot would take one.
    fn relieve_registers(&self, all: &mut [Chosen<'_>]) {
        if !self.dialect.has_displacements() {
            return;
        }
        let (machine, ir) = (self.context.machine, self.context.ir);
        // Whether the frame needs these two is not known yet.
        let of_frame = RegSet::of(&[machine.frame.frame_pointer, machine.frame.base_pointer]);
        for (class, info) in [Class::Int, Class::Float].into_iter().zip(&machine.classes) {
            let takes_one = |chosen: &Chosen<'_>| match chosen.choice {
                Choice::Registers(regs) => self.class_of(regs) == class,
                Choice::Memory => {
                    class == Class::Int && ir[self.context.split_offset(chosen.value).0].op != Op::SlotAddr
                }
                _ => false,
            };
            let available = (RegSet::of(info.order) - self.clobbers - of_frame).len();
            let excess = all.iter().filter(|chosen| takes_one(chosen)).count().saturating_sub(available);
            let may_yield =
                |it: &&mut Chosen<'_>| it.may_be_memory && matches!(it.choice, Choice::Registers(_)) && takes_one(it);
            all.iter_mut().rev().filter(may_yield).take(excess).for_each(|chosen| chosen.choice = Choice::Slot);
        }
    }

    fn alternatives(&self, operand: &AsmOperand) -> Selected<Alternatives> {
        let machine = self.context.machine;
        let general = Allowed::Registers(
            self.dialect.general_registers(operand.ty) & machine.classes[Class::Int as usize].members,
        );
        let any_number = Allowed::Number(|_| true);
        let mut all = Alternatives::default();
        let mut rest = operand.constraint.as_str();
        while let Some(letter) = rest.chars().next() {
            let mut length = letter.len_utf8();
            let named = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).map(|(name, _)| name);
            let allowed: &[Allowed] = match letter {
                '{' if let Some(name) = named
                    && let Some(reg) = self.dialect.register(name) =>
                {
                    length = name.len() + 2;
                    all.reserved = Some(reg).filter(|&reg| self.is_reserved(reg));
                    &[Allowed::Registers(reg.into())]
                }
                '0'..='9' => {
                    length = rest.bytes().take_while(u8::is_ascii_digit).count();
                    all.tied = rest[..length].parse().ok();
                    &[]
                }
                '&' => {
                    all.early = true;
                    &[]
                }
                '|' | ',' | '%' | '*' | '?' | '!' | '^' | ' ' => &[],
                'r' | 'p' => &[general],
                'm' | 'o' | 'V' | '<' | '>' => &[Allowed::Memory],
                'n' => &[any_number],
                's' => &[Allowed::Address],
                'i' => &[any_number, Allowed::Address],
                'g' | 'X' => &[any_number, Allowed::Address, general, Allowed::Memory],
                _ => {
                    let unknown = || Unsupported(format!("the constraint `{rest}` is not supported on this target"));
                    let (allowed, taken) = self.dialect.constraint(rest, operand.ty).ok_or_else(unknown)?;
                    length = taken;
                    &[allowed]
                }
            };
            for &allowed in allowed {
                match allowed {
                    Allowed::Registers(regs) => {
                        for (set, class) in all.registers.iter_mut().zip(&machine.classes) {
                            *set |= (regs & RegSet::of(class.order)) - self.context.out.frame.reserved;
                        }
                    }
                    Allowed::Memory => all.memory = true,
                    Allowed::Number(test) => all.numbers.push(test),
                    Allowed::Address => all.address = true,
                    Allowed::Special(place) => all.special = Some(place),
                    Allowed::Unused => all.unused = true,
                }
            }
            if letter == 'X' {
                all.registers[Class::Float as usize] = RegSet::of(machine.classes[Class::Float as usize].order);
            }
            rest = &rest[length..];
        }
        Ok(all)
    }

    fn choose(&self, operand: &AsmOperand, value: Value, allowed: &Alternatives) -> Option<Choice> {
        let registers = || self.choose_registers(operand.ty, allowed).map(Choice::Registers);
        let fits_word = operand.ty == Type::PTR
            || (operand.ty.is_int() && operand.ty.int_bits() <= self.context.ir.word.int_bits());
        let special =
            allowed.special.map(Choice::Special).or(allowed.reserved.filter(|_| fits_word).map(Choice::Reserved));
        let memory = allowed.memory.then_some(Choice::Memory);
        let slot = (allowed.memory && self.dialect.has_displacements()).then_some(Choice::Slot);
        match operand.role {
            AsmRole::Input => (allowed.tied.map(Choice::Tied))
                .or_else(|| self.choose_constant(value, allowed).map(Choice::Known))
                .or_else(registers)
                .or(special)
                .or(slot),
            AsmRole::IndirectInput => memory,
            AsmRole::IndirectOutput => registers().or(memory),
            _ if allowed.unused && self.context.use_count(value) == 0 => Some(Choice::Known(AsmArgument::Number(0))),
            _ => registers().or(special).or(slot),
        }
    }

    fn choose_constant(&self, value: Value, allowed: &Alternatives) -> Option<AsmArgument> {
        let (ir, node) = (self.context.ir, self.context.node(value));
        if node.op == Op::GlobalAddr {
            // An address is no immediate in position-independent code, so a register is better where one is allowed.
            let as_text = allowed.address && allowed.registers[Class::Int as usize].is_empty();
            return as_text.then(|| AsmArgument::Address { symbol: node.symbol(), offset: node.bits() as i64 });
        }
        let (signed, unsigned) = (ir.signed_constant(value)?, ir.constant(value)? as i64);
        let readings = if node.ty == Type::I1 { [unsigned, unsigned] } else { [signed, unsigned] };
        let fits = |&number: &i64| allowed.numbers.iter().any(|test| test(number));
        // Few instructions take an immediate of more than 32 bits.
        let has_register = allowed.registers.iter().any(|regs| !regs.is_empty());
        let suits = !has_register || (!node.ty.is_float() && i32::try_from(signed).is_ok());
        readings.into_iter().find(fits).filter(|_| suits).map(AsmArgument::Number)
    }

    /// Registers of the value's own class, or else of the other.
    fn choose_registers(&self, ty: Type, allowed: &Alternatives) -> Option<RegSet> {
        let bytes = Some(ty.bytes(self.context.ir.word)).filter(|bytes| (1..=WIDEST_REGISTER_BYTES).contains(bytes))?;
        let fits_word = bytes <= self.context.machine.word_bytes.into();
        let own = self.context.info(ty).class;
        // An operand that names its register keeps it, even if the statement also clobbers that.
        let unclobbered = |regs: RegSet| if regs.len() == 1 { regs } else { regs - self.clobbers };
        let [int, float] = allowed.registers.map(|regs| Some(unclobbered(regs)).filter(|regs| !regs.is_empty()));
        if own == Class::Int { int.or(float).filter(|_| fits_word) } else { float.or(int.filter(|_| fits_word)) }
    }

    fn constraint(&mut self, regs: RegSet) -> Selected<Constraint> {
        let first = regs.first().expect("a choice has a register");
        let order = self.context.machine.classes[self.context.machine.class_of(first) as usize].order;
        Ok(match regs.len() {
            1 => Constraint::Fixed(first),
            count if count == order.len() => Constraint::Any,
            _ => Constraint::Limited(self.context.set(regs)?),
        })
    }

    fn class_of(&self, regs: RegSet) -> Class {
        self.context.machine.class_of(regs.first().expect("a choice has a register"))
    }

    /// A temporary for a value of type `ty` in one of `regs`.
    fn temp(&mut self, ty: Type, regs: RegSet) -> VReg {
        let (class, bytes) = (self.class_of(regs), self.context.info(ty).bytes);
        self.context.temp(class, bytes)
    }

    /// Whether the instruction can name the value's own virtual register.
    fn is_direct(&self, chosen: &Chosen<'_>, regs: RegSet) -> bool {
        chosen.operand.role != AsmRole::IndirectOutput
            && self.class_of(regs) == self.context.info(chosen.operand.ty).class
    }

    fn add_register(&mut self, number: usize, ty: Type, operand: Operand) {
        let bytes = ty.bytes(self.context.ir.word) as u8;
        self.arguments[number] = AsmArgument::Register { operand: self.operands.len() as u8, bytes };
        self.operands.push(operand);
    }

    /// Makes the argument of an operand that is in a slot or in a reserved register.
    fn give_place(&mut self, number: usize, chosen: &Chosen<'_>) {
        match chosen.choice {
            Choice::Slot => {
                let bytes = self.context.info(chosen.operand.ty).bytes;
                let slot = self.context.out.slots.push(SlotInfo::new(bytes.into(), bytes.min(16).into()));
                self.arguments[number] = AsmArgument::Slot { slot, disp: 0 };
            }
            Choice::Reserved(reg) => self.add_register(number, chosen.operand.ty, Operand::reserved(reg)),
            _ => {}
        }
    }

    /// Emits a move between a value and such a place: to it for an input, and from it for a result.
    fn move_placed(&mut self, number: usize, value: Operand) {
        let bytes = self.context.out.values[value.value].bytes;
        match self.arguments[number] {
            AsmArgument::Slot { slot, .. } => {
                let opcode = if value.is_def() { Opcode::RELOAD } else { Opcode::SPILL };
                self.context.emit(Inst::new(opcode).imm(bytes.into()).at(Anchor::Slot(slot), 0), &[value]);
            }
            AsmArgument::Register { operand, .. } => {
                let reserved = self.operands[usize::from(operand)];
                let operands = if value.is_def() { [value, reserved] } else { [reserved, value] };
                self.context.emit(self.dialect.copy().flagged(InstFlags::ORDERED), &operands);
            }
            _ => unreachable!("the operand has been given its place"),
        }
    }

    fn send_placed(&mut self, number: usize, value: Value) {
        let value = self.dialect.input(self.context, value);
        self.move_placed(number, Operand::input(value));
    }

    fn add_outputs(&mut self, all: &[Chosen<'_>]) -> Selected {
        for (number, chosen) in all.iter().enumerate().filter(|(_, chosen)| chosen.is_output()) {
            self.give_place(number, chosen);
            if let Choice::Registers(regs) = chosen.choice {
                let ty = chosen.operand.ty;
                let reg =
                    if self.is_direct(chosen, regs) { self.context.result(chosen.value) } else { self.temp(ty, regs) };
                let role = if chosen.early { Role::EarlyDef } else { Role::Def };
                let operand = Operand { role, ..Operand::result(reg) }.with(self.constraint(regs)?);
                self.add_register(number, ty, operand);
            }
        }
        Ok(())
    }

    fn add_inputs(&mut self, all: &[Chosen<'_>]) -> Selected {
        for (number, chosen) in all.iter().enumerate() {
            match chosen.choice {
                Choice::Known(argument) => self.arguments[number] = argument,
                Choice::Special(place) => self.arguments[number] = AsmArgument::Special(place),
                Choice::Memory => self.arguments[number] = self.memory(chosen.value)?,
                Choice::Registers(regs) if !chosen.is_output() => self.add_input(number, chosen, regs)?,
                Choice::Slot | Choice::Reserved(_) if !chosen.is_output() => {
                    self.give_place(number, chosen);
                    self.send_placed(number, chosen.value);
                }
                Choice::Registers(_) | Choice::Slot | Choice::Reserved(_) => {}
                Choice::Tied(output) => {
                    let tied = all[..number]
                        .get(output)
                        .filter(|tied| tied.is_output())
                        .ok_or_else(|| unmet(chosen.operand))?;
                    match (tied.choice, self.arguments[output]) {
                        (Choice::Registers(regs), AsmArgument::Register { operand, .. }) => {
                            self.operands[usize::from(operand)].constraint =
                                Constraint::Tied(self.operands.len() as u8);
                            self.add_input(number, chosen, regs)?;
                        }
                        (Choice::Memory, argument) => {
                            let (address, value) = (self.context.reg(tied.value), self.context.reg(chosen.value));
                            self.dialect.store(self.context, address, value, chosen.operand.ty)?;
                            self.arguments[number] = argument;
                        }
                        (Choice::Slot | Choice::Reserved(_), argument) => {
                            self.arguments[number] = argument;
                            self.send_placed(number, chosen.value);
                        }
                        (_, argument) => self.arguments[number] = argument,
                    }
                }
            }
        }
        Ok(())
    }

    fn add_input(&mut self, number: usize, chosen: &Chosen<'_>, regs: RegSet) -> Selected {
        let mut reg = self.dialect.input(self.context, chosen.value);
        if !self.is_direct(chosen, regs) {
            let moved = self.temp(chosen.operand.ty, regs);
            self.dialect.transfer(self.context, moved, reg)?;
            reg = moved;
        }
        let operand = Operand::input(reg).with(self.constraint(regs)?);
        self.add_register(number, chosen.operand.ty, operand);
        Ok(())
    }

    fn memory(&mut self, address: Value) -> Selected<AsmArgument> {
        let (base, disp) = match self.context.split_offset(address) {
            (base, offset) if self.dialect.has_displacements() && i16::try_from(offset).is_ok() => {
                (base, offset as i32)
            }
            _ => (address, 0),
        };
        let node = self.context.node(base);
        if node.op == Op::SlotAddr
            && self.dialect.has_displacements()
            && let Anchor::Slot(slot) = self.context.slot(node.slot())
        {
            return Ok(AsmArgument::Slot { slot, disp });
        }
        let general = RegSet::of(self.context.machine.classes[Class::Int as usize].order) - self.clobbers;
        if general.is_empty() {
            return Err(Unsupported("it clobbers every register that could hold an address".into()));
        }
        // "+m" is an output and an input with one address, which needs only one register.
        let operand = self.context.input(base).with(self.constraint(general)?);
        let is_address = |argument: &AsmArgument| match *argument {
            AsmArgument::Memory { operand: at, .. } => (self.operands[usize::from(at)] == operand).then_some(at),
            _ => None,
        };
        let known = self.arguments.iter().find_map(is_address);
        let at = known.unwrap_or(self.operands.len() as u8);
        self.operands.extend(known.is_none().then_some(operand));
        Ok(AsmArgument::Memory { operand: at, disp })
    }

    /// Returns the places of the inputs that the statement leaves where they are.
    fn send_specials(&mut self, all: &[Chosen<'_>]) -> Selected<Vec<u8>> {
        let mut inputs = self.specials(all, false);
        inputs.reverse();
        for &(place, chosen) in &inputs {
            let value = self.context.reg(chosen.value);
            self.dialect.send(self.context, place, value, chosen.operand.ty)?;
        }
        let stays = |&&(place, chosen): &&(u8, &Chosen<'_>)| {
            !matches!(chosen.choice, Choice::Tied(_)) && !self.special_clobbers.contains(&place)
        };
        Ok(inputs.iter().filter(stays).map(|&(place, _)| place).collect())
    }

    fn receive_specials(&mut self, all: &[Chosen<'_>], left: Vec<u8>) -> Selected {
        for (place, chosen) in self.specials(all, true) {
            let result = self.context.result(chosen.value);
            self.dialect.receive(self.context, place, Some((result, chosen.operand.ty)))?;
        }
        left.into_iter().try_for_each(|place| self.dialect.receive(self.context, place, None))
    }

    /// The `outputs`, or else the inputs, that are in special places, by ascending place.
    fn specials<'c, 'd>(&self, all: &'c [Chosen<'d>], outputs: bool) -> Vec<(u8, &'c Chosen<'d>)> {
        let special = |(argument, chosen): (&AsmArgument, &'c Chosen<'d>)| match *argument {
            AsmArgument::Special(place) if chosen.is_output() == outputs => Some((place, chosen)),
            _ => None,
        };
        let mut found: Vec<_> = self.arguments.iter().zip(all).filter_map(special).collect();
        found.sort_by_key(|&(place, _)| place);
        found
    }

    fn receive_placed(&mut self, number: usize, chosen: &Chosen<'_>) -> Selected {
        let (ty, is_indirect) = (chosen.operand.ty, chosen.operand.role == AsmRole::IndirectOutput);
        let value = if is_indirect { self.context.temp_for(ty) } else { self.context.result(chosen.value) };
        self.move_placed(number, Operand::result(value));
        if is_indirect {
            let address = self.context.reg(chosen.value);
            self.dialect.store(self.context, address, value, ty)?;
        }
        Ok(())
    }

    /// Moves the outputs that the instruction left in temporaries.
    fn finish_outputs(&mut self, all: &[Chosen<'_>]) -> Selected {
        for (number, chosen) in all.iter().enumerate().filter(|(_, chosen)| chosen.is_output()) {
            if matches!(chosen.choice, Choice::Slot | Choice::Reserved(_)) {
                self.receive_placed(number, chosen)?;
            }
            let (Choice::Registers(regs), AsmArgument::Register { operand, .. }) =
                (chosen.choice, self.arguments[number])
            else {
                continue;
            };
            let written = self.operands[usize::from(operand)].value;
            if chosen.operand.role == AsmRole::IndirectOutput {
                let address = self.context.reg(chosen.value);
                self.dialect.store(self.context, address, written, chosen.operand.ty)?;
            } else if !self.is_direct(chosen, regs) {
                let result = self.context.result(chosen.value);
                self.dialect.transfer(self.context, result, written)?;
            }
        }
        Ok(())
    }

    /// Expansion cannot fail, so the template is tried now, with any register in the place of each operand's own.
    /// Returns it with its unique number put in.
    fn check_template(&self, asm: &InlineAsm, syntax: &dyn Syntax) -> Selected<String> {
        for argument in &self.arguments {
            if let AsmArgument::Address { symbol, .. } = *argument
                && let name = String::from_utf8_lossy(self.context.symbol(symbol).name())
                && syntax.is_reserved(&name)
            {
                return Err(Unsupported(format!("`{name}` cannot name a symbol in this syntax")));
            }
        }
        let (machine, out) = (self.context.machine, &*self.context.out);
        let sample = |at: u8| {
            let operand = self.operands[usize::from(at)];
            out.values.get(operand.value).map_or(operand.reg, |value| machine.classes[value.class as usize].order[0])
        };
        let template = asm.template.replace("${:uid}", &format!("{}{:06}", out.symbol.0 + 1, out.asms.len()));
        let target = self.context.module.runtime.target;
        let template =
            if target.abi == chordal_base::Abi::AppleArm64 { super::comments::from_apple(&template) } else { template };
        let operand = |number: usize| {
            Some(match *self.arguments.get(number)? {
                AsmArgument::Register { operand, bytes } => Filled::Register(sample(operand), bytes),
                AsmArgument::Memory { .. } | AsmArgument::Slot { .. } => Filled::Memory(machine.frame.stack_pointer, 0),
                AsmArgument::Number(number) => Filled::Number(number),
                AsmArgument::Address { .. } => Filled::Address(""),
                AsmArgument::Special(place) => Filled::Special(place),
                AsmArgument::Label { .. } => Filled::Label(""),
            })
        };
        template::fill(&template, self.dialect, syntax, operand).map_err(Unsupported)?;
        Ok(template)
    }
}

impl Chosen<'_> {
    fn is_output(&self) -> bool {
        matches!(self.operand.role, AsmRole::Output | AsmRole::EarlyOutput | AsmRole::IndirectOutput)
    }
}

fn unmet(operand: &AsmOperand) -> Unsupported {
    Unsupported(format!("an operand of type {} cannot meet the constraint `{}`", operand.ty, operand.constraint))
}
