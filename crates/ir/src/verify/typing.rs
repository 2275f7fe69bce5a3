//! The typing rule of each operation. A reader applies it before it builds a node, since folding trusts types.

use crate::{Access, AsmRole, Function, InlineAsm, IntCond, Intrinsic, Op, Passing, RmwOp, Signature, Type, Value};

pub(super) const BAD_ALIGNMENT: &str = "an alignment must be a power of two";

impl Function {
    /// Checks that an operation may have this result type, these operands and this aux word.
    ///
    /// The error says what the operation takes, and what it was given.
    #[inline]
    pub fn check_operation(&self, op: Op, ty: Type, operands: &[Value], aux: u32) -> Result<(), String> {
        if op.arity().is_some_and(|arity| arity != operands.len()) {
            return Err(self.describe(op, ty, operands, "another number of operands"));
        }
        match op {
            Op::Call | Op::InlineAsm | Op::Return => self.check_interface(op, ty, operands, aux),
            Op::Intrinsic | Op::EffectIntrinsic => match Intrinsic::from_aux(aux) {
                intrinsic if !intrinsic.exists() || intrinsic.op() != op => {
                    Err(format!("`{}` names no intrinsic of its kind", op.name()))
                }
                // The types of several results are in the nodes that follow.
                _ if ty == Type::TUPLE => Ok(()),
                intrinsic => self.check_intrinsic(intrinsic, Some(ty).filter(|&ty| is_value(ty)).as_slice(), operands),
            },
            _ => match self.rule(op, ty, operands, aux) {
                (true, _) => Ok(()),
                (false, wanted) => Err(self.describe(op, ty, operands, wanted)),
            },
        }
    }

    pub fn check_intrinsic(&self, intrinsic: Intrinsic, results: &[Type], operands: &[Value]) -> Result<(), String> {
        if self.suits_intrinsic(intrinsic, results, operands) {
            return Ok(());
        }
        let (given, results) = (list(operands.iter().map(|&operand| self.ty(operand))), list(results.iter().copied()));
        Err(format!("`{intrinsic}` cannot give ({results}) from these operands, of the types ({given})"))
    }

    #[cold]
    fn describe(&self, op: Op, ty: Type, operands: &[Value], wanted: &str) -> String {
        let given = list(operands.iter().map(|&operand| self.ty(operand)));
        let result = if is_value(ty) { format!(" to give {ty}") } else { String::new() };
        format!("`{}` takes {wanted}, but is given ({given}){result}", op.name())
    }

    /// Whether the rule holds, and the rule in words.
    #[inline]
    fn rule(&self, op: Op, ty: Type, operands: &[Value], aux: u32) -> (bool, &'static str) {
        use Op::*;
        let at = |index: usize| operands.get(index).map_or(Type::VOID, |&operand| self.ty(operand));
        let (a, b, word, count) = (at(0), at(1), self.word, operands.len());
        let all = |wanted: Type| operands.iter().all(|&operand| self.ty(operand) == wanted);
        let (from, to) = (a.element(), ty.element());
        let shaped = |element| a.with_element(element) == Some(ty);
        let widens = || shaped(to) && from.bits(word) < to.bits(word);
        let narrows = || shaped(to) && from.bits(word) > to.bits(word);
        let void = ty == Type::VOID;
        let is_constant = |&value: &Value, ty| self[value].op == Const && self.ty(value) == ty;
        let enables = |mask: Type, values: Type| {
            values.is_vector() && (Some(mask) == values.with_element(Type::I1) || mask == values.integers(word))
        };
        let is_masked = || Access::is_valid(aux) && Access::from_aux(aux).is_plain();
        if op.has_access() && !self.has_record_for(Access::from_aux(aux), ty) {
            return (false, "a record of its function, whose range is one of its result's type");
        }
        match op {
            Const => (is_scalar(ty) && ty.bits(word) <= 64, "a scalar type of at most 64 bits"),
            WideConst => {
                let sized = is_scalar(ty) && count > 1 && count as u32 == ty.bits(word).div_ceil(64);
                (sized && operands.iter().all(|limb| is_constant(limb, Type::I64)), "an i64 constant for each 64 bits")
            }
            Undef | Param | Phi => (is_value(ty), "the type of a value"),
            GlobalAddr | TlsAddr | ThreadPointer | StackSave | FrameAddress | ReturnAddress => {
                (ty == Type::PTR, "nothing, for a ptr")
            }
            SlotAddr => (ty == Type::PTR && (aux as usize) < self.slots.len(), "a slot"),
            LifetimeStart | LifetimeEnd => (void && (aux as usize) < self.slots.len(), "a slot"),
            ScopeStart => (void, "nothing"),
            Reference | RootSet | RootGet if !self.attributes.contains(crate::Attributes::GC) => {
                (false, "a function with the attribute `gc`")
            }
            Reference => {
                let is_word = |&operand: &Value| [Type::PTR, word].contains(&self.ty(operand));
                (void && operands.iter().all(is_word), "pointers, or integers as wide")
            }
            RootSet | RootGet => {
                let held = if op == RootSet { a } else { ty };
                let is_held = self.roots.get(crate::gc::Root(aux)).is_some_and(|root| root.ty == held)
                    && [Type::PTR, word].contains(&held);
                (is_held && void == (op == RootSet), "a root that always holds a ptr, or always an integer as wide")
            }
            Result => (a == Type::TUPLE && is_value(ty), "a tuple"),
            ObjectSize => {
                let is_question = crate::SizeQuestion::from_bits(aux).is_some();
                (ty == word && a == Type::PTR && is_question, "a ptr, and gives an integer as wide")
            }
            IsConstant => (ty == Type::I1 && is_value(a) && !a.is_vector(), "a scalar, and gives an i1"),
            Freeze => (is_value(ty) && a == ty, "a value"),
            Opaque => ([word, Type::F32, Type::F64].contains(&ty) && a == ty, "a word, an f32 or an f64"),
            Add | Sub | Mul | SMulHigh | UMulHigh | SDiv | UDiv | SRem | URem | And | Or | Xor | Shl | LShr | AShr
            | Rotl | Rotr | SMin | SMax | UMin | UMax | SAddSat | UAddSat | SSubSat | USubSat | UAverage => {
                (to.is_int() && a == ty && b == ty, "two integers of one type")
            }
            FunnelShl | FunnelShr => (to.is_int() && all(ty), "three integers of one type"),
            Abs | Clz | Ctz | Popcount | BitReverse => (to.is_int() && a == ty, "an integer"),
            Bswap => (to.is_int() && a == ty && to.int_bits().is_multiple_of(8), "an integer of whole bytes"),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                (from.is_int() && a == b && shaped(Type::I1), "two integers of one type")
            }
            ICmp => {
                let compares = (from.is_int() || from == Type::PTR) && (aux as usize) < IntCond::ALL.len();
                (compares && a == b && shaped(Type::I1), "two integers or pointers of one type")
            }
            PtrAdd => (to == Type::PTR && a == ty && a.with_element(word) == Some(b), "a ptr and an integer as wide"),
            Select => {
                let chooses = a == Type::I1 || ty.with_element(Type::I1) == Some(a);
                (chooses && is_value(ty) && b == ty && at(2) == ty, "an i1 and two values of one type")
            }
            PairAdd | PairSub => (count == 4 && all(word) && ty == Type::TUPLE, "four words"),
            PairCmp => (count == 4 && all(word) && ty == Type::I1 && (aux as usize) < IntCond::ALL.len(), "four words"),
            FAdd | FSub | FMul | FDiv | FRem | FNeg | FAbs | CopySign | Sqrt | Fma | FMin | FMax | FMinimum
            | FMaximum | Floor | Ceil | FTrunc | Round | RoundEven => (to.is_float() && all(ty), "floats of one type"),
            FCmp => (from.is_float() && a == b && shaped(Type::I1) && aux < 16, "two floats of one type"),
            Trunc => (from.is_int() && to.is_int() && narrows(), "an integer wider than its result"),
            ZExt | SExt => (from.is_int() && to.is_int() && widens(), "an integer narrower than its result"),
            FpTrunc => (from.is_float() && to.is_float() && narrows(), "a float wider than its result"),
            FpExt => (from.is_float() && to.is_float() && widens(), "a float narrower than its result"),
            FpToSi | FpToUi | FpToSiSat | FpToUiSat => {
                (from.is_float() && to.is_int() && shaped(to), "a float to give an integer")
            }
            SiToFp | UiToFp => (from.is_int() && to.is_float() && shaped(to), "an integer to give a float"),
            Bitcast => {
                let plain = is_value(a) && from != Type::PTR && to != Type::PTR;
                (plain && a.bits(word) == ty.bits(word), "a value as wide as its result, and no pointer")
            }
            PtrToInt => (from == Type::PTR && shaped(word), "a ptr to give an integer as wide"),
            IntToPtr => (from == word && shaped(Type::PTR), "an integer as wide as a pointer"),
            BuildVector => (ty.is_vector() && count as u32 == ty.lanes() && all(to), "an element for each lane"),
            ExtractLane => (a.is_vector() && b == Type::I32 && ty == from, "a vector and an i32"),
            InsertLane => {
                (a.is_vector() && a == ty && b == to && at(2) == Type::I32, "a vector, an element and an i32")
            }
            Shuffle => {
                let is_index = |index: &Value| {
                    self[*index].op == Undef
                        || (is_constant(index, Type::I32) && self[*index].bits() < 2 * u64::from(a.lanes()))
                };
                let sized = a.is_vector() && ty.is_vector() && count as u32 == 2 + ty.lanes();
                let rule = "two vectors of one type and a constant index into them for each lane";
                (sized && a == b && from == to && operands[2..].iter().all(is_index), rule)
            }
            Splat => (ty.is_vector() && a == to, "an element of its result"),
            Reduce => {
                let suits = |op: &Op| match op {
                    FAdd | FMul | FMin | FMax | FMinimum | FMaximum => ty.is_float(),
                    _ => ty.is_int(),
                };
                let combines = Op::REDUCTIONS.get(aux as usize).is_some_and(suits);
                (a.is_vector() && ty == from && combines, "a vector whose lanes suit its operation")
            }
            SSumGroups | USumGroups | SDotGroups | UDotGroups => {
                let is_usual =
                    |ty: Type| ty.is_vector() && [Type::I8, Type::I16, Type::I32, Type::I64].contains(&ty.element());
                let groups = is_usual(a) && is_usual(ty) && a.bits(word) == ty.bits(word) && a.lanes() > ty.lanes();
                (groups && (count == 1 || a == b), "vectors of integers, and gives as many bits in wider lanes")
            }
            ICmpMask => {
                let compares = a.is_vector() && from.is_int() && (aux as usize) < IntCond::ALL.len();
                (compares && a == b && a == ty, "two vectors of integers of one type")
            }
            FCmpMask => {
                let compares = a.is_vector() && from.is_float() && aux < 16;
                (compares && a == b && ty == a.integers(word), "two vectors of floats of one type")
            }
            Blend => {
                let chooses = ty.is_vector() && a == ty.integers(word);
                (chooses && b == ty && at(2) == ty, "a mask and two vectors with lanes as wide")
            }
            NarrowMask => (a.is_vector() && from.is_int() && to.is_int() && narrows(), "a mask wider than its result"),
            SignBits => {
                let fits = a.is_vector() && from.is_int() && a.lanes() <= 32;
                (fits && ty == Type::I32, "a vector of up to 32 integers, and gives an i32")
            }
            MaskedLoad => {
                let loads = enables(b, ty) && to.bits(word).is_multiple_of(8);
                (a == Type::PTR && loads && is_masked(), "a ptr and a mask, for a plain access to lanes of whole bytes")
            }
            MaskedStore => {
                let stores = count == 3 && enables(at(2), b) && b.element().bits(word).is_multiple_of(8);
                let rule = "a ptr, a vector and a mask, for a plain access to lanes of whole bytes";
                (a == Type::PTR && stores && void && is_masked(), rule)
            }
            Load => (a == Type::PTR && is_value(ty) && Access::is_valid(aux), "a ptr"),
            Store => (a == Type::PTR && is_value(b) && void && Access::is_valid(aux), "a ptr and a value"),
            AtomicRmw => {
                let suits = || match Access::from_aux(aux).rmw_op() {
                    RmwOp::Xchg => is_scalar(ty),
                    RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin => ty.is_float(),
                    _ => ty.is_int(),
                };
                (a == Type::PTR && b == ty && Access::is_valid(aux) && suits(), "a ptr and a value that suits it")
            }
            CmpXchg => {
                let exchanges = (ty.is_int() || ty == Type::PTR) && b == ty && at(2) == ty && Access::is_valid(aux);
                (count == 3 && a == Type::PTR && exchanges, "a ptr and two integers or pointers of one type")
            }
            PairCmpXchg => {
                let exchanges = (1..5).all(|index| at(index) == word) && ty == Type::TUPLE && Access::is_valid(aux);
                (count == 5 && a == Type::PTR && exchanges, "a ptr and four words")
            }
            Fence => (void && Access::is_valid(aux), "an ordering"),
            MemCopy | MemMove | MemSet => {
                let (second, rule) = match op {
                    MemSet => (Type::I8, "a ptr, an i8 and a length as wide as a pointer"),
                    _ => (Type::PTR, "two pointers and a length as wide"),
                };
                (count == 3 && a == Type::PTR && b == second && at(2) == word && void && Access::is_valid(aux), rule)
            }
            Alloca => {
                (a == word && ty == Type::PTR && aux.is_power_of_two(), "a size as wide as a pointer, and an alignment")
            }
            VaStart => (a == Type::PTR && void && self.signature.variadic.is_some(), "a ptr, in a variadic function"),
            VaArg => (a == Type::PTR && is_value(ty), "a ptr"),
            Prefetch | StackRestore | IndirectJump => (a == Type::PTR && void, "a ptr"),
            Resume => {
                let has_selector = count == 2 && b == Type::I32;
                ((count == 1 || has_selector) && a == Type::PTR && void, "a ptr, and perhaps an i32")
            }
            VaCopy => (all(Type::PTR) && void, "two pointers"),
            LandingPad => (ty == Type::TUPLE && (aux as usize) < self.handlers.len(), "a handler"),
            TypeId => (ty == Type::I32, "a symbol"),
            Branch | Assume => (a == Type::I1 && void, "an i1"),
            Switch => {
                let selects = a.is_int() && a.int_bits() <= 128;
                (selects && void && (aux as usize) < self.switches.len(), "an integer of at most 128 bits")
            }
            JumpTable => (a == word && void && (aux as usize) < self.switches.len(), "an index as wide as a pointer"),
            DebugTrap | Jump | Invoke | Trap | Unreachable | Call | InlineAsm | Return | Intrinsic
            | EffectIntrinsic => (void, "nothing"),
        }
    }

    /// Checks the operations whose types a signature or a list of constraints gives.
    fn check_interface(&self, op: Op, ty: Type, operands: &[Value], aux: u32) -> Result<(), String> {
        let types = |param: &crate::Param| param.ty;
        match (op, self.calls.get(aux as usize), self.asms.get(aux as usize)) {
            (Op::Return, ..) => {
                self.check_list(op, ty, operands, self.signature.results.iter().map(types), [].into_iter())
            }
            (Op::Call, Some(site), _) => {
                site.signature.check()?;
                self.check_deopt_values(site)?;
                let wanted = std::iter::once(Type::PTR).chain(site.signature.params.iter().map(types));
                self.check_list(op, ty, operands, wanted, site.signature.results.iter().map(types))
            }
            (Op::InlineAsm, _, Some(asm)) => self.check_list(op, ty, operands, asm.input_types(), asm.output_types()),
            _ => Err(format!("`{}` names a description that does not exist", op.name())),
        }
    }

    pub fn check_deopt_values(&self, site: &crate::CallSite) -> Result<(), String> {
        let is_misfit =
            |it: &crate::Param| it.passing == Passing::DeoptReference && it.ty.bits(self.word) != self.word.int_bits();
        let problem = match site.signature.deopt_count() {
            0 => return Ok(()),
            _ if !self.attributes.contains(crate::Attributes::GC) => "needs a function with the attribute `gc`",
            _ if site.tail == crate::Tail::Required => "cannot be a required tail call, since they are in the frame",
            _ if site.signature.params.iter().any(is_misfit) => "has a reference that is not as wide as a pointer",
            _ => return Ok(()),
        };
        Err(format!("a call with values for deoptimisation {problem}"))
    }

    fn check_list(
        &self,
        op: Op,
        ty: Type,
        operands: &[Value],
        wanted: impl Iterator<Item = Type> + Clone,
        results: impl Iterator<Item = Type>,
    ) -> Result<(), String> {
        if !operands.iter().map(|&operand| self.ty(operand)).eq(wanted.clone()) {
            return Err(self.describe(op, Type::VOID, operands, &format!("({}) here", list(wanted))));
        }
        match results.reduce(|_, _| Type::TUPLE).unwrap_or(Type::VOID) {
            result if result == ty => Ok(()),
            result => Err(format!("`{}` gives {result} here, not {ty}", op.name())),
        }
    }
}

impl Signature {
    /// Checks that the types suit the ways in which they are passed.
    pub fn check(&self) -> Result<(), String> {
        if self.variadic.is_some_and(|fixed| fixed as usize > self.params.len()) {
            return Err("a variadic signature has fewer parameters than fixed ones".into());
        }
        for (is_result, list) in [(false, &self.params[..]), (true, &self.results[..])] {
            for (index, param) in list.iter().enumerate() {
                let problem = match &param.passing {
                    _ if !is_value(param.ty) => "it is not the type of a value",
                    Passing::Direct => continue,
                    &Passing::Group { count, .. } if count == 0 || index + usize::from(count) > list.len() => {
                        "its group is empty or runs past the last"
                    }
                    Passing::Group { .. } => continue,
                    Passing::Deopt | Passing::DeoptReference => {
                        let is_last = index + self.deopt_count() >= list.len();
                        let is_fixed = self.variadic.is_some_and(|fixed| index < fixed as usize);
                        if is_result || !is_last || is_fixed {
                            "values for deoptimisation come after all arguments"
                        } else if !is_scalar(param.ty) || param.ty.bits(Type::I64) > 64 {
                            "a value for deoptimisation is a scalar of at most 64 bits"
                        } else {
                            continue;
                        }
                    }
                    _ if is_result || param.ty != Type::PTR => "only a ptr parameter can be passed in that way",
                    Passing::AggregateResult(_) if index != 0 || !self.results.is_empty() => {
                        "an aggregate result is the first parameter, and the only result"
                    }
                    Passing::ByValue { align, .. } if !align.is_power_of_two() => BAD_ALIGNMENT,
                    Passing::Aggregate(aggregate) | Passing::AggregateResult(aggregate) => {
                        let fits = |field: &crate::Field| {
                            let bytes = u128::from(field.ty.bytes(Type::I32)) * u128::from(field.count);
                            is_value(field.ty) && u128::from(field.offset) + bytes <= aggregate.size.into()
                        };
                        match aggregate.fields.iter().all(fits) {
                            _ if !aggregate.align.is_power_of_two() => BAD_ALIGNMENT,
                            true => continue,
                            false => "a field lies outside its aggregate",
                        }
                    }
                    _ => continue,
                };
                let kind = if is_result { "result" } else { "parameter" };
                return Err(format!("{kind} {} of type {}: {problem}", index + 1, param.ty));
            }
        }
        Ok(())
    }
}

impl InlineAsm {
    /// How many edges its `invoke` has besides the first.
    pub fn label_count(&self) -> usize {
        self.operands.iter().filter(|operand| operand.role == AsmRole::Label).count()
    }

    /// The types of the node's operands.
    pub fn input_types(&self) -> impl Iterator<Item = Type> + Clone {
        self.operands.iter().filter_map(|operand| match operand.role {
            AsmRole::Input => Some(operand.ty),
            AsmRole::IndirectInput | AsmRole::IndirectOutput => Some(Type::PTR),
            _ => None,
        })
    }

    /// The types of the node's results.
    pub fn output_types(&self) -> impl Iterator<Item = Type> + Clone {
        let outputs = self.operands.iter().filter(|each| matches!(each.role, AsmRole::Output | AsmRole::EarlyOutput));
        outputs.map(|operand| operand.ty)
    }
}

#[inline]
fn is_value(ty: Type) -> bool {
    ty != Type::VOID && ty != Type::TUPLE
}

#[inline]
fn is_scalar(ty: Type) -> bool {
    is_value(ty) && !ty.is_vector()
}

fn list(types: impl Iterator<Item = Type>) -> String {
    types.map(|ty| ty.to_string()).collect::<Vec<_>>().join(", ")
}
