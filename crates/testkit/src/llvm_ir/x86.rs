//! The intrinsics of SSE and SSE2.

use super::constants::int;
use super::types::{DOUBLE, FLOAT, I8, I32, I64, Ty};
use super::writer::{Value, Writer};
use chordal_base::Arch;

/// The result and the arguments of each group: vectors of `b`ytes, `w`ords, `d`oublewords, `q`uadwords, `s`ingle and
/// `D`ouble floats; an `i32` or a `l`ong; a shift's `n`umber, and a `c`ondition.
const GROUPS: [(&str, &str); 24] = [
    ("sss", "sse.min.ss sse.min.ps sse.max.ss sse.max.ps"),
    ("DDD", "sse2.min.sd sse2.min.pd sse2.max.sd sse2.max.pd"),
    ("sssc", "sse.cmp.ss sse.cmp.ps"),
    ("DDDc", "sse2.cmp.sd sse2.cmp.pd"),
    ("is", "sse.movmsk.ps sse.cvtss2si sse.cvttss2si"),
    ("iD", "sse2.movmsk.pd sse2.cvtsd2si sse2.cvttsd2si"),
    ("iss", "sse.comieq.ss sse.comineq.ss sse.comilt.ss sse.comile.ss sse.ucomigt.ss sse.ucomige.ss"),
    ("iDD", "sse2.ucomieq.sd sse2.ucomineq.sd sse2.ucomilt.sd sse2.ucomile.sd sse2.comigt.sd sse2.comige.sd"),
    ("ss", "sse.rcp.ss sse.rcp.ps sse.rsqrt.ss sse.rsqrt.ps"),
    ("ds", "sse2.cvtps2dq sse2.cvttps2dq"),
    ("dD", "sse2.cvtpd2dq sse2.cvttpd2dq"),
    ("sD", "sse2.cvtpd2ps"),
    ("ssD", "sse2.cvtsd2ss"),
    ("bww", "sse2.packsswb.128 sse2.packuswb.128"),
    ("wdd", "sse2.packssdw.128"),
    ("dww", "sse2.pmadd.wd"),
    ("www", "sse2.pmulh.w sse2.pmulhu.w sse2.pavg.w sse2.psll.w sse2.psrl.w sse2.psra.w"),
    ("bbb", "sse2.pavg.b"),
    ("qbb", "sse2.psad.bw"),
    ("ib", "sse2.pmovmskb.128"),
    ("wwn", "sse2.pslli.w sse2.psrli.w sse2.psrai.w"),
    ("ddn", "sse2.pslli.d sse2.psrli.d sse2.psrai.d"),
    ("qqn", "sse2.pslli.q sse2.psrli.q"),
    ("lD", "sse2.cvtsd2si64 sse2.cvttsd2si64"),
];

fn type_of(letter: char) -> Ty {
    match letter {
        'b' => Ty::vector(16, &I8),
        'w' => Ty::vector(8, &Ty::Int(16)),
        'd' => Ty::vector(4, &I32),
        'q' => Ty::vector(2, &I64),
        's' => Ty::vector(4, &Ty::Float(FLOAT)),
        'D' => Ty::vector(2, &Ty::Float(DOUBLE)),
        'l' => I64,
        _ => I32,
    }
}

impl Writer {
    pub fn x86_intrinsic(&mut self) {
        // The last group needs 64-bit registers.
        let (letters, names) = self.choose(&GROUPS[..GROUPS.len() - usize::from(self.arch == Arch::I686)]);
        let (name, types) = (self.choose(&names.split(' ').collect::<Vec<_>>()), letters.chars().skip(1));
        let arguments = types.map(|letter| match letter {
            'c' => int(&I8, self.rng.i64(0..8)),
            'n' if self.rng.bool() => self.below(&I32, 70),
            _ => self.value(&type_of(letter)),
        });
        let (arguments, ty): (Vec<Value>, _) = (arguments.collect(), type_of(letters.as_bytes()[0].into()));
        let result = self.intrinsic(&format!("x86.{name}"), &ty, &arguments.iter().collect::<Vec<_>>());
        self.show(&result);
        self.keep(result);
    }
}
