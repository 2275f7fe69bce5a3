//! The few functions of the C library that the interpreter provides.

use super::compute::{Datum, Lane};
use super::{Interpreter, Stop, known, undefined};
use crate::Type;

impl Interpreter<'_> {
    pub(super) fn library(&mut self, name: &[u8], arguments: &[Datum]) -> Result<u64, Stop> {
        let before = self.output.len();
        match name {
            b"putchar" => {
                let byte = argument(arguments, 0)? as u8;
                self.output.push(byte);
                return Ok(byte.into());
            }
            b"puts" => {
                let line = self.string(argument(arguments, 0)?)?;
                self.output.extend(line.into_iter().chain([b'\n']));
            }
            b"printf" => self.printf(arguments)?,
            b"strlen" => return Ok(self.string(argument(arguments, 0)?)?.len() as u64),
            b"memcmp" | b"bcmp" => {
                let ([first, second], length) =
                    ([argument(arguments, 0)?, argument(arguments, 1)?], argument(arguments, 2)?);
                let mut bytes = |start: u64| -> Result<Vec<u64>, Stop> {
                    (0..length)
                        .map(|at| known(&self.memory.load(start + at, Type::I8, 1)?, "a compared byte"))
                        .collect()
                };
                return Ok(bytes(first)?.cmp(&bytes(second)?) as i64 as u64);
            }
            b"malloc" => return self.memory.malloc(argument(arguments, 0)?),
            b"calloc" => {
                let size = argument(arguments, 0)?.saturating_mul(argument(arguments, 1)?);
                let block = self.memory.malloc(size)?;
                return self.memory.fill(block, &Lane::default(), size, 1).map(|()| block);
            }
            b"free" => self.memory.free(argument(arguments, 0)?)?,
            b"exit" => return Err(Stop::Exit(argument(arguments, 0)? as i32)),
            b"abort" => return Err(Stop::Trap),
            _ => return Err(Stop::Unsupported(format!("calling `{}`", String::from_utf8_lossy(name)))),
        }
        Ok((self.output.len() - before) as u64)
    }

    fn string(&mut self, start: u64) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        loop {
            match known(&self.memory.load(start + bytes.len() as u64, Type::I8, 1)?, "a string")? {
                0 => return Ok(bytes),
                byte => bytes.push(byte as u8),
            }
        }
    }

    /// Knows `%d`, `%i`, `%u`, `%x`, `%c` and `%s`, with a width, the flag `0`, and the lengths `l`, `ll` and `z`.
    fn printf(&mut self, arguments: &[Datum]) -> Result<(), Stop> {
        let mut format = self.string(argument(arguments, 0)?)?.into_iter().peekable();
        let mut taken = 0;
        while let Some(byte) = format.next() {
            if byte != b'%' || format.next_if_eq(&b'%').is_some() {
                self.output.push(byte);
                continue;
            }
            let fill = format.next_if_eq(&b'0').unwrap_or(b' ');
            let digits = std::iter::from_fn(|| format.next_if(u8::is_ascii_digit));
            let width = digits.take(4).fold(0, |width, digit| width * 10 + usize::from(digit - b'0'));
            let unused = match std::iter::from_fn(|| format.next_if(|byte| b"lz".contains(byte))).count() {
                0 => 32,
                1 => 64 - self.module.word().int_bits(),
                _ => 0,
            };
            taken += 1;
            let bits = argument(arguments, taken)?;
            let mut text = match format.next() {
                Some(b'd' | b'i') => ((bits << unused) as i64 >> unused).to_string().into_bytes(),
                Some(b'u') => (bits << unused >> unused).to_string().into_bytes(),
                Some(b'x') => format!("{:x}", bits << unused >> unused).into_bytes(),
                Some(b'c') => vec![bits as u8],
                Some(b's') => self.string(bits)?,
                other => return Err(Stop::Unsupported(format!("`%{}` in `printf`", other.unwrap_or(b' ') as char))),
            };
            let after_sign = usize::from(fill == b'0' && text.first() == Some(&b'-'));
            text.splice(after_sign..after_sign, vec![fill; width.saturating_sub(text.len())]);
            self.output.append(&mut text);
        }
        Ok(())
    }
}

fn argument(arguments: &[Datum], index: usize) -> Result<u64, Stop> {
    match arguments.get(index) {
        Some(argument) => known(argument, "an argument to the C library"),
        None => undefined("too few arguments to the C library"),
    }
}
