//! cranelift-jit at `opt_level=speed` for the host's processor, with its verifier off and its contexts reused.

use crate::front::{self, Block, Body, Callee, Front, Function, Op, Region, Test, Type, Value, Variable};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AbiParam, AliasRegion, AliasRegionData, FuncRef, InstBuilder, MemFlagsData, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};

pub struct Jit {
    module: JITModule,
    context: Context,
    builder: FunctionBuilderContext,
    runtime: FuncId,
}

fn fill(signature: &mut ir::Signature) {
    signature.params.extend([AbiParam::new(types::I64); 3]);
    signature.returns.push(AbiParam::new(types::I64));
}

pub fn jit() -> Jit {
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    let mut builder = JITBuilder::with_flags(&flags, default_libcall_names()).unwrap();
    builder.symbol("slow_path", front::slow_path as *const u8);
    let mut module = JITModule::new(builder);
    let mut signature = module.make_signature();
    fill(&mut signature);
    let runtime = module.declare_function("slow_path", Linkage::Import, &signature).unwrap();
    Jit { context: module.make_context(), module, builder: FunctionBuilderContext::new(), runtime }
}

impl front::Compiler for Jit {
    fn define(&mut self, name: &str, body: Body) -> Function {
        let Jit { module, context, builder, runtime } = self;
        fill(&mut context.func.signature);
        let itself = module.declare_function(name, Linkage::Export, &context.func.signature).unwrap();
        let mut b = FunctionBuilder::new(&mut context.func, builder);
        let entry = b.create_block();
        b.append_block_params_for_function_params(entry);
        b.switch_to_block(entry);
        let mut front = Cranelift { b, module, entry, callees: [(itself, None), (*runtime, None)], regions: [None; 3] };
        body(&mut front);
        front.b.seal_all_blocks();
        front.b.finalize(front.module.target_config());
        module.define_function(itself, context).unwrap();
        module.clear_context(context);
        module.finalize_definitions().unwrap();
        // SAFETY: the function has this signature.
        unsafe { std::mem::transmute::<*const u8, Function>(module.get_finalized_function(itself)) }
    }
}

struct Cranelift<'a> {
    b: FunctionBuilder<'a>,
    module: &'a mut JITModule,
    entry: ir::Block,
    callees: [(FuncId, Option<FuncRef>); 2],
    regions: [Option<AliasRegion>; 3],
}

fn ty(ty: Type) -> ir::Type {
    match ty {
        Type::I8 => types::I8,
        Type::I32 => types::I32,
        Type::I64 | Type::Pointer => types::I64,
        Type::F64 => types::F64,
    }
}

fn own(value: Value) -> ir::Value {
    ir::Value::from_u32(value.0 as u32)
}

fn shared(value: ir::Value) -> Value {
    Value(value.as_u32().into())
}

fn block(block: Block) -> ir::Block {
    ir::Block::from_u32(block.0 as u32)
}

impl Cranelift<'_> {
    fn flags(&mut self, region: Region) -> MemFlagsData {
        let data = || AliasRegionData { user_id: region as u32, description: "".into() };
        let region = self.regions[region as usize].get_or_insert_with(|| self.b.func.dfg.alias_regions.insert(data()));
        MemFlagsData::trusted().with_alias_region(Some(*region))
    }
}

impl Front for Cranelift<'_> {
    fn param(&mut self, index: usize) -> Value {
        shared(self.b.block_params(self.entry)[index])
    }

    fn int(&mut self, of: Type, value: i64) -> Value {
        shared(self.b.ins().iconst(ty(of), value))
    }

    fn float(&mut self, value: f64) -> Value {
        shared(self.b.ins().f64const(value))
    }

    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (ins, a, b) = (self.b.ins(), own(a), own(b));
        shared(match op {
            Op::Add => ins.iadd(a, b),
            Op::Sub => ins.isub(a, b),
            Op::Mul => ins.imul(a, b),
            Op::And => ins.band(a, b),
            Op::Xor => ins.bxor(a, b),
            Op::Shr => ins.sshr(a, b),
            Op::Min => ins.smin(a, b),
            Op::Max => ins.smax(a, b),
            Op::FloatAdd => ins.fadd(a, b),
            Op::FloatSub => ins.fsub(a, b),
            Op::FloatMul => ins.fmul(a, b),
        })
    }

    fn checked(&mut self, op: Op, a: Value, b: Value) -> (Value, Value) {
        let (ins, a, b) = (self.b.ins(), own(a), own(b));
        let (result, overflows) = match op {
            Op::Add => ins.sadd_overflow(a, b),
            Op::Sub => ins.ssub_overflow(a, b),
            _ => ins.smul_overflow(a, b),
        };
        (shared(result), shared(overflows))
    }

    fn compare(&mut self, test: Test, a: Value, b: Value) -> Value {
        let test = match test {
            Test::Eq => IntCC::Equal,
            Test::Lt => IntCC::SignedLessThan,
            Test::Ge => IntCC::SignedGreaterThanOrEqual,
        };
        shared(self.b.ins().icmp(test, own(a), own(b)))
    }

    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        shared(self.b.ins().select(own(condition), own(a), own(b)))
    }

    fn widen(&mut self, value: Value) -> Value {
        shared(self.b.ins().sextend(types::I64, own(value)))
    }

    fn pointer(&mut self, word: Value) -> Value {
        word
    }

    fn element(&mut self, base: Value, of: Type, index: Value) -> Value {
        let size = self.b.ins().iconst(types::I64, i64::from(ty(of).bytes()));
        let offset = self.b.ins().imul(own(index), size);
        shared(self.b.ins().iadd(own(base), offset))
    }

    fn load(&mut self, region: Region, of: Type, address: Value) -> Value {
        let flags = self.flags(region);
        shared(self.b.ins().load(ty(of), flags, own(address), 0))
    }

    fn store(&mut self, region: Region, address: Value, value: Value) {
        let flags = self.flags(region);
        self.b.ins().store(flags, own(value), own(address), 0);
    }

    fn call(&mut self, callee: Callee, arguments: [Value; 3]) -> Value {
        let (id, known) = &mut self.callees[callee as usize];
        let callee = *known.get_or_insert_with(|| self.module.declare_func_in_func(*id, self.b.func));
        let call = self.b.ins().call(callee, &arguments.map(own));
        shared(self.b.inst_results(call)[0])
    }

    fn variable(&mut self, of: Type) -> Variable {
        Variable(self.b.declare_var(ty(of)).as_u32().into())
    }

    fn get(&mut self, variable: Variable) -> Value {
        shared(self.b.use_var(cranelift_frontend::Variable::from_u32(variable.0 as u32)))
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.b.def_var(cranelift_frontend::Variable::from_u32(variable.0 as u32), own(value));
    }

    fn block(&mut self, is_cold: bool) -> Block {
        let block = self.b.create_block();
        if is_cold {
            self.b.set_cold_block(block);
        }
        Block(block.as_u32().into())
    }

    fn switch_to(&mut self, to: Block) {
        self.b.switch_to_block(block(to));
    }

    fn jump(&mut self, to: Block) {
        self.b.ins().jump(block(to), &[]);
    }

    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.b.ins().brif(own(condition), block(if_true), &[], block(if_false), &[]);
    }

    fn ret(&mut self, value: Value) {
        self.b.ins().return_(&[own(value)]);
    }
}
